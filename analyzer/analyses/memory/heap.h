/*
 * The heap and the mappings of the process being replayed. It gives the metrics alloc, allocs,
 * peak, live, temp and mapped. An observer that names heap_observer in its `needs` may ask what
 * is live as of the record at hand, and listen to blocks as they begin and end:
 *
 *     struct heap *heap = profile_observer(profile, &heap_observer);
 *
 * No filter applies to what it is told. A block that is returned lasts until the next record.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_HEAP_H
#define PROFINJ_ANALYSES_MEMORY_HEAP_H

#include "analyzer/analyses/memory/block.h"
#include "analyzer/profile/observer.h"

extern const struct observer heap_observer;

struct heap;

/* What the small blocks of a site did in a moment. Counts and bytes are estimates. */
struct heap_activity {
    uint64_t recorded; /* of the blocks that began */
    double count;
    double bytes;
    double resized; /* of `count` */
    uint64_t largest;
    double freed;
    double freed_bytes;
    double lifetime_ns; /* summed over those */
};

/*
 * Hears of heap blocks and of the program's own mappings. What begins also ends, at the latest
 * with BLOCK_AT_EXIT before the listening observer's `end`. A mapping may end in several pieces.
 * Any function may be NULL.
 */
struct heap_listener {
    void *state;
    void (*begin)(void *state, const struct block *block);
    void (*end)(void *state, const struct block *block, uint64_t time_ns);
    /*
     * Sums up small blocks, at a far lower cost than the two above. A moment starts at `time_ns`,
     * and is told before the next survey. `site` is the origin of the site's first block.
     */
    void (*activity)(void *state, const struct sample_context *site,
                     const struct heap_activity *activity, uint64_t time_ns);
};

/* Call it from an observer's `create`. */
void heap_listen(struct heap *heap, struct heap_listener listener);

/* The same, but `begin` and `end` hear of a block only if block_is_large(). */
void heap_listen_to_large(struct heap *heap, struct heap_listener listener);

/* The recorded heap block that holds an address, or else the program's own mapping, or NULL. */
const struct block *heap_block_at(struct heap *heap, uint64_t address);

/*
 * For an address that no recorded block holds: the nearest small block that was sampled, if it is
 * near enough to suggest that its site owns the address too. NULL in exact mode.
 */
const struct block *heap_block_near(struct heap *heap, uint64_t address);

/* The path of a mapping with DUMP_MAP_FILE, or NULL. */
const char *heap_mapped_path(const struct heap *heap, const struct block *mapping);

/* The estimate of the bytes in live heap blocks. */
double heap_live_bytes(const struct heap *heap);

/* What was allocated with one stack, thread and region, either inside the query's window or not. */
struct heap_site {
    struct heap_activity activity; /* in the moment at hand */
    struct weight bytes;
    struct weight count;
    struct weight temporary;
    struct weight live; /* at the window's end, once that is passed */
    struct weight peak; /* likewise; until then, what was freed since the peak `peak_epoch` */
    uint32_t peak_epoch;
    bool is_in_window;
    bool has_activity;
    struct sample_context context; /* of its first block */
};

/* The process's sites so far, which `block.site` indexes. */
const struct heap_site *heap_sites(const struct heap *heap, size_t *count);

#endif
