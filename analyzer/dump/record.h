/* A record of a dump, decoded and checked. */
#ifndef PROFINJ_DUMP_RECORD_H
#define PROFINJ_DUMP_RECORD_H

#include "preload/common/ring_format.h"

/* Set in the address of a block that stands for expired ones; see history.c. */
#define DUMP_STAND_IN (UINT64_C(1) << 59)

/* Set by the analyzer, beside the dump_sample_flag bits. */
enum sample_context_flag {
    SAMPLE_FIRST_CALL = 1 << 16, /* inside the first call of its region */
    SAMPLE_WAITING = 1 << 17,    /* off the CPU */
    SAMPLE_RUNNABLE = 1 << 18,   /* off the CPU, and waiting only for that */
    SAMPLE_IDLE = 1 << 19,       /* off the CPU, in a thread that has nothing to do */
};

/* An index of dump.nodes. Each kind of stack id is an enum, so that the compiler keeps them apart.
 */
enum dump_stack {
    NO_DUMP_STACK
};

/* When, where and on which thread something happened. */
struct sample_context {
    uint64_t time_ns; /* since the start of the run */
    enum dump_stack stack;
    uint32_t thread; /* an index of dump.threads; 0 is an unknown thread */
    uint32_t region; /* as the dump numbers them; 0 is outside all */
    uint32_t flags;  /* dump_sample_flag and sample_context_flag */
};

/* What the kernel counted for a thread or a process. */
struct usage {
    uint64_t user_ns;
    uint64_t kernel_ns;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
};

static inline uint64_t usage_cpu_ns(const struct usage *usage)
{
    return usage->user_ns + usage->kernel_ns;
}

static inline uint64_t usage_faults(const struct usage *usage)
{
    return usage->minor_faults + usage->major_faults;
}

struct process_status {
    struct usage usage;
    uint64_t peak_resident;
};

/* The `struct usage` in the fields of a DUMP_STATUS or a DUMP_THREAD_END. */
#define USAGE_OF(fields)                                               \
    ((struct usage){.user_ns = (fields).user_ns,                       \
                    .kernel_ns = (fields).kernel_ns,                   \
                    .minor_faults = (fields).minor_faults,             \
                    .major_faults = (fields).major_faults,             \
                    .voluntary_switches = (fields).voluntary_switches, \
                    .involuntary_switches = (fields).involuntary_switches})

/* An allocation or a free. Exact mode has millions, so they are kept small and come in runs. */
struct heap_record {
    uint64_t time_ns;      /* this and the next three are as in a sample_context */
    enum dump_stack stack; /* 0 in a free */
    uint32_t thread;
    uint32_t region;
    enum dump_kind kind; /* without the timestamp delta */
    uint64_t address;
    uint64_t size; /* at most INT64_MAX; not set in a free */
};

static inline struct sample_context heap_record_context(const struct heap_record *record)
{
    return (struct sample_context){record->time_ns, record->stack, record->thread, record->region,
                                   0};
}

/* The kind of a record that holds a run of heap records. Only its `heap` is set. */
#define RECORD_HEAP DUMP_ALLOC

/* Any bytes that it points to are valid until the dump closes. */
struct record {
    enum dump_kind kind;
    struct sample_context context;
    uint64_t amount; /* ns or a count, if the kind has a field of the type `amount`; else 0 */
    /* The member for `kind` is set. Ids in it are the file's: see dump_stack and dump_thread. */
    union {
#define RECORD(kind, number, name, fields) struct name##_record name;
#include "preload/common/records.def"
        struct {
            const struct heap_record *first;
            const struct heap_record *end;
        } heap;
    };
};

/* Returns a copy, which the caller frees. It ends at the first zero byte. */
char *dump_bytes_to_string(struct dump_bytes bytes);

/* Fills in the architecture's `count` registers, and the words. Returns the number of words. */
size_t dump_decode_registers(const struct registers_record *record, size_t count, size_t sp_index,
                             uint64_t *registers, struct dump_word words[DUMP_MAX_WORDS]);

/* A set of kinds is a uint64_t of these bits. RECORD_HEAP takes bit 0, which is no kind's. */
#define KIND_INDEX(kind) ((kind) % (unsigned)DUMP_KIND_LIMIT)
#define KIND_BIT(kind) (UINT64_C(1) << KIND_INDEX(kind))

#endif
