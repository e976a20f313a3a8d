/*
 * Counts a large block that a thread frees and allocates again and again, in place of recording it
 * each time. The dump shows one block, which has its owner all along, and the exact number of its
 * repeats. Its free is written late: at the thread's next tick or heap record.
 *
 * Call these in the profiler, with the state of the calling thread unless it says otherwise.
 */
#ifndef PROFINJ_SOURCES_HEAP_REPEATS_H
#define PROFINJ_SOURCES_HEAP_REPEATS_H

#include "preload/thread/thread.h"

struct repeats {
    /* The recorded block that may repeat. */
    uint64_t token; /* its address and the thread's number; 0 if there is none */
    uintptr_t last_page;
    uint64_t context;
    uint32_t stack;
    struct caller caller;
    bool is_freed;
    bool was_temporary;

    /* Not written yet. */
    struct repeated_record counts;
    uint64_t since; /* a timestamp */

    /* Large allocations since the last tick, and between the two before. */
    uint32_t recent;
    uint32_t earlier;
};

/* Whether any thread of the process has had a block that may repeat. */
extern HIDDEN _Atomic bool repeats_are_used;

/* After a large block was recorded. */
void repeats_offer(struct repeats *repeats, struct thread *thread, uintptr_t block, size_t size,
                   uint32_t stack, const struct caller *caller);

/* Returns whether it takes care of the free. */
bool repeats_defer_free(struct repeats *repeats, uintptr_t block, bool is_temporary);

/* Takes a deferred free back, or returns false. */
bool repeats_undo_free(struct repeats *repeats, uintptr_t block);

/* Returns whether an allocation repeats the freed block, and has been counted. */
bool repeats_count(struct repeats *repeats, struct thread *thread, uintptr_t block, size_t size,
                   const struct caller *caller, uint8_t kind);

/* Ends the repeats of any thread's block. If this returns true, the caller must record its free. */
bool repeats_take_over(uintptr_t block);

/* Writes the counts and a deferred free. `repeats` may be another thread's. */
void repeats_flush(struct repeats *repeats, struct writer *writer);

void repeats_tick(struct repeats *repeats, struct writer *writer);

#endif
