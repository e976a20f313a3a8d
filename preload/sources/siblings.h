/*
 * What was last seen of the threads that were started alike: with one routine, from one stack. It
 * stands in for a thread that ends before any sample meets it. May be used anywhere.
 */
#ifndef PROFINJ_SOURCES_SIBLINGS_H
#define PROFINJ_SOURCES_SIBLINGS_H

#include "preload/core/thread.h"

enum {
    SIBLING_SLOT_BITS = 9,
    SIBLING_DETAIL_BITS = 10,
};

struct siblings {
    _Atomic uint64_t slots[1 << SIBLING_SLOT_BITS]; /* a key, a detail and a stack in each */
};

struct sighting {
    uint32_t stack;
    /* The source's own. A sighting that needs more than SIBLING_DETAIL_BITS for it is dropped. */
    uint32_t detail;
};

void siblings_note(struct siblings *siblings, const struct thread *thread, struct sighting seen);

/* All zero if no such thread has been seen. */
struct sighting siblings_find(struct siblings *siblings, const struct thread *thread);

void siblings_clear(struct siblings *siblings);

#endif
