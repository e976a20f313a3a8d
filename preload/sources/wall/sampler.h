/* Wall mode's sampler: the only thread that the library ever starts. */
#ifndef PROFINJ_SOURCES_WALL_SAMPLER_H
#define PROFINJ_SOURCES_WALL_SAMPLER_H

#include "preload/thread/thread.h"

/*
 * Starts the sampler, or prints why it cannot. It calls `visit` about PROFINJ_HZ times a second,
 * with its own thread state. `visit` returns whether the program has any thread left.
 */
void wall_sampler_start(const struct thread *first, bool (*visit)(struct thread *self));

/* Records the sampler's CPU time as the library's own. May be called anywhere. */
void wall_sampler_write_cost(struct thread *self);

#endif
