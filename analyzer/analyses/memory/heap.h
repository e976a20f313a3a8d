/*
 * Replays the heap and the mappings of a process, and computes the metrics alloc, allocs, peak,
 * live, temp and mapped. An observer with heap_observer in its `needs` can subscribe to events.h,
 * and can ask what is live at the current record:
 *
 *     struct heap *heap = profile_observer(profile, &heap_observer);
 *
 * The answers are not filtered. A block that is returned is valid until the next call.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_HEAP_H
#define PROFINJ_ANALYSES_MEMORY_HEAP_H

#include "analyzer/analyses/memory/events.h"
#include "analyzer/analyses/memory/site.h"

extern const struct observer heap_observer;

struct heap;

/* The recorded heap block that holds an address, or else the program's own mapping, or NULL. */
const struct block *heap_block_at(struct heap *heap, uint64_t address);

/*
 * For an address in no recorded block: the nearest sampled small block, if it is near enough to
 * suggest that its site owns the address too. Always NULL in exact mode.
 */
const struct block *heap_block_near(struct heap *heap, uint64_t address);

/* The path of a mapping with DUMP_MAP_FILE, or NULL. */
const char *heap_mapped_path(const struct heap *heap, const struct block *mapping);

/* The estimate of the bytes in live heap blocks. */
double heap_live_bytes(const struct heap *heap);

/* The pointer is the same for all processes. */
struct heap_sites *heap_sites(struct heap *heap);

const struct subscribers *heap_subscribers(const struct heap *heap, enum memory_event_kind kind);

/* Where the heap's figures and the kernel's disagree. Each process is NULL if none is affected. */
struct heap_caveats {
    /* The process with the most resident memory outside its heap, if that is far above its heap. */
    const struct profile_process *unseen_in;
    double unseen_bytes;
    bool is_static_data; /* most of it */
    /* A process whose sampled peak was above its peak RSS, by no more than sampling explains. */
    const struct profile_process *rough_peak_in;
};

struct heap_caveats heap_caveats(const struct profile *profile);

#endif
