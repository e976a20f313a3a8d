/*
 * The last stack seen in each group of similar threads: those with the same start routine, created
 * from the same stack. It stands in for a thread that ends before its first sample. May be used
 * anywhere.
 */
#ifndef PROFINJ_THREAD_SIMILAR_THREADS_H
#define PROFINJ_THREAD_SIMILAR_THREADS_H

#include "preload/thread/thread.h"

enum {
    SIMILAR_SLOT_BITS = 9,
    SIMILAR_DETAIL_BITS = 10,
};

/* All zeros when empty. */
struct similar_threads {
    _Alignas(64) _Atomic uint64_t
        slots[1 << SIMILAR_SLOT_BITS]; /* a key, a detail and a stack in each */
};

struct likely_stack {
    uint32_t stack;
    /* For the source to use. An entry that needs more than SIMILAR_DETAIL_BITS is dropped. */
    uint32_t detail;
};

void similar_threads_note(struct similar_threads *similar_threads, const struct thread *thread,
                          struct likely_stack seen);

/* All zero if no such thread has been seen. */
struct likely_stack similar_threads_find(struct similar_threads *similar_threads,
                                         const struct thread *thread);

#endif
