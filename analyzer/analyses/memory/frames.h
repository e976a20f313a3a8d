/*
 * What the frames of a dump's stack say about its memory. Names are looked up only for frames in
 * the allocator and the language's runtime. Call these while the dump is being replayed.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FRAMES_H
#define PROFINJ_ANALYSES_MEMORY_FRAMES_H

#include "analyzer/profile/observer.h"

/*
 * A label, as "[held by glibc]", if the stack allocates what a runtime keeps for itself and the
 * program has no way to free. Otherwise NULL.
 */
const char *frames_runtime_label(struct loader *loader, const struct dump *dump,
                                 enum dump_stack stack);

/* If the stack is inside an allocation, the part of it that called the allocator. Otherwise 0. */
enum dump_stack frames_allocating_stack(struct loader *loader, const struct dump *dump,
                                        enum dump_stack stack);

#endif
