/* The one thread that the library ever starts. It begins with the process image. */
#ifndef PROFINJ_SOURCES_WALL_SAMPLER_H
#define PROFINJ_SOURCES_WALL_SAMPLER_H

#include "preload/thread/thread.h"

/*
 * Has `visit` called about PROFINJ_HZ times a second, with state of the sampler's own. It returns
 * whether the program has a thread left. Says why if that cannot be done.
 */
void wall_sampler_start(const struct thread *first, bool (*visit)(struct thread *self));

/* Records the sampler's CPU time as the library's own. May be called anywhere. */
void wall_sampler_write_cost(struct thread *self);

#endif
