/*
 * An open dump: its header and definitions, validated. Events stay in the file until replay.h
 * streams them. No file can make the reader crash, hang or use memory out of proportion to its
 * size. Damaged parts are skipped, and `damage` says where the first one is.
 */
#ifndef PROFINJ_DUMP_DUMP_H
#define PROFINJ_DUMP_DUMP_H

#include "analyzer/arch/arch.h"
#include "analyzer/base/id_map.h"
#include "analyzer/dump/record.h"

#define DUMP_NEVER UINT64_MAX

/* All times are ns since the start of the run. The dump itself starts at `offset_ns`. */

struct dump_module {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    uint32_t flags; /* dump_module_flag */
    uint64_t file_size;
    uint64_t mtime_ns;
    uint8_t build_id[DUMP_MAX_BUILD_ID];
    size_t build_id_size;
    char *path;
    struct dump_bytes image; /* while the dump is open */
    uint64_t seen_ns;        /* when the library first saw it */
    uint64_t unloaded_ns;    /* or DUMP_NEVER */
    uint64_t max_end;        /* the highest `end` of this module and all before it */
};

struct dump_thread {
    uint32_t tid;
    char *name;                    /* its last name, or NULL */
    uint32_t creator;              /* an index of dump.threads, or 0 */
    enum dump_stack creator_stack; /* an index of dump.nodes, or 0 */
    uint64_t routine;
    uint64_t stack_low;
    uint64_t stack_high;
    uint64_t start_ns;
    uint64_t end_ns; /* DUMP_NEVER if its end was not recorded; the rest is then 0 */
    uint64_t cpu_ns;
    struct usage usage;
    uint64_t runnable_ns; /* spent waiting for a CPU; 0 where unknown */
};

/* A frame and its callers. A parent's index is below its child's; that of a root is 0. */
struct dump_node {
    uint64_t address; /* or a dump_frame */
    uint64_t time_ns; /* when it was defined */
    enum dump_stack parent;
    uint32_t depth;
};

struct dump_text {
    enum dump_text_kind kind;
    char *text; /* with a zero after it */
    size_t length;
};

/* A definition that is still encoded. */
struct dump_definition {
    enum dump_kind kind;
    uint64_t time_ns;
    struct cursor fields;
    uint64_t offset; /* of the fields, in the file */
};

/* Where a chunk's records are in the file. */
struct dump_chunk_data {
    uint64_t offset;
    uint64_t start_timestamp;
    uint32_t length;
    uint32_t writer;
    uint32_t flags;
};

struct dump_damage {
    const char *what; /* of the first damage found, or NULL */
    uint64_t offset;
};

struct dump {
    char *path;
    struct dump_header header; /* a copy, whose `host` ends with a zero */
    const struct arch *arch;
    uint32_t page_size; /* of the profiled process */
    uint64_t offset_ns;
    uint64_t begin_ns;    /* all events from here on were read; see dump_is_partial */
    uint64_t ns_per_unit; /* a copy of the header's, whose atomic loads are slow */
    uint64_t file_size;
    struct dump_damage damage;

    struct dump_module *modules; /* by address, then by time */
    size_t module_count;
    struct dump_thread *threads; /* index 0 is for unknown threads */
    size_t thread_count;
    struct dump_text *texts;
    size_t text_count;

    /* The remaining fields are valid until dump_close. */
    struct dump_node *nodes; /* index 0 is "no stack" */
    size_t node_count;
    struct dump_definition *definitions;
    size_t definition_count;
    struct dump_chunk_data *chunks; /* by writer, then by offset */
    size_t chunk_count;
    enum dump_stack *low_stack_ids; /* by id; ids have few gaps, so nearly all are here */
    size_t low_stack_limit;
    struct id_map high_stack_ids;
    struct id_map thread_ids;
    const uint8_t *bytes;
    size_t size;
    uint8_t *copied_bytes;               /* of a window: the same as `bytes` */
    struct retired_frame_record *frames; /* of a window, until the nodes are built */
    size_t frame_count;
    bool is_mapped;
    atomic_size_t bytes_mapped_in; /* since the pages were last released */
};

/*
 * Whether a dump of PROFINJ_KEEP lacks the events before `begin_ns`, because they have expired or
 * lie before the window. It still has what was live then, at its own earlier times: blocks,
 * mappings and threads. Its header then has DUMP_WINDOWED.
 */
static inline bool dump_is_partial(const struct dump *dump)
{
    return dump->begin_ns > dump->offset_ns;
}

/*
 * Lets window after window of one dump be read without reading what came before them again. A plain
 * dump is then partial too, and lacks its earlier anonymous mappings and resident sizes.
 */
struct dump_checkpoint *dump_checkpoint_create(void);
void dump_checkpoint_destroy(struct dump_checkpoint *checkpoint);

/* In ns since the start of the run. A `to_ns` of 0 is the end. */
struct dump_window {
    uint64_t from_ns;
    uint64_t to_ns;
    struct dump_checkpoint *checkpoint; /* or NULL */
};

/* On failure these return NULL or false, and a message in `*error` for the caller to free. */

bool dump_read_header(const char *path, struct dump_header *header, char **error);

/* All zeros, unless the dump is of PROFINJ_KEEP. */
struct dump_ring_header dump_read_ring_header(const char *path, const struct dump_header *header);

/* `run_start_ns` is the real time that becomes time 0. */
struct dump *dump_open(const char *path, uint64_t run_start_ns, char **error);

/* The same, but of a ring, or with a checkpoint, it reads only what a window needs. */
struct dump *dump_open_window(const char *path, uint64_t run_start_ns, struct dump_window window,
                              char **error);

/* The same for bytes in memory, which must outlive dump_close. Time 0 is the dump's start. */
struct dump *dump_open_bytes(const char *name, const uint8_t *bytes, size_t size, char **error);

/* Releases the file and the stacks. The header, modules, threads and texts remain. */
void dump_close(struct dump *dump);
void dump_destroy(struct dump *dump);

/* From an id in a record to an index of dump.nodes or dump.threads; 0 if it was never defined. */
static inline enum dump_stack dump_stack(const struct dump *dump, uint64_t id)
{
    return id < dump->low_stack_limit ? dump->low_stack_ids[id]
                                      : id_map_find(&dump->high_stack_ids, id, 0);
}

static inline uint32_t dump_thread(const struct dump *dump, uint64_t id)
{
    return id_map_find(&dump->thread_ids, id, 0);
}

/* The module that held this address at that time, or NULL. */
const struct dump_module *dump_module_at(const struct dump *dump, uint64_t address,
                                         uint64_t time_ns);

/* The value of PROFINJ_`name` as the user gave it, or NULL. */
const char *dump_setting(const struct dump *dump, const char *name);

/* The first text of a kind, or NULL. */
const struct dump_text *dump_text(const struct dump *dump, enum dump_text_kind kind);

/*
 * These iterate in time order over the definitions of one kind, other than stacks, modules, threads
 * and texts. `*index` starts at 0. They skip malformed records, and return false at the end.
 */
bool dump_next_definition(const struct dump *dump, enum dump_kind kind, size_t *index,
                          struct record *record);

/* Copies the struct of a live record, which has `size` bytes. */
bool dump_next_live(const struct dump *dump, enum dump_kind kind, size_t *index, void *out,
                    size_t size);

/* The same, and makes sure that the strings are terminated. */
bool dump_next_counter(const struct dump *dump, size_t *index, struct dump_counter *counter);

/* What follows the struct of a DUMP_REGION. */
struct dump_region_tail {
    struct dump_bytes counts;
    struct dump_bytes name;
};

bool dump_next_region(const struct dump *dump, size_t *index, struct dump_region *region,
                      struct dump_region_tail *tail);

/* `index` is below the region's counter_count. */
struct dump_count dump_region_count(const struct dump_region_tail *tail, size_t index);

/* Private to the reader. Keeps the first damage, and may be called on any thread. */
__attribute__((cold)) void dump_mark_damaged(struct dump *dump, uint64_t offset, const char *what);

struct dump_sampling {
    uint64_t size;
    double chance; /* that the block was recorded */
    double period; /* 0 if that was certain */
};

/* From the size in an allocation's record, which may also hold its period. */
struct dump_sampling dump_block_sampling(const struct dump *dump, uint64_t size);

double dump_duration_ns(const struct dump *dump, uint64_t timestamp_units);

#endif
