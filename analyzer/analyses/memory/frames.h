/*
 * Recognizes the allocator and the C and C++ runtimes in a dump's stack. Only frames in those
 * modules are symbolized. Call these while the dump is being replayed.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FRAMES_H
#define PROFINJ_ANALYSES_MEMORY_FRAMES_H

#include "analyzer/profile/observer.h"

/*
 * A label such as "[held by glibc]", if the stack allocates memory that a runtime keeps for itself
 * and the program cannot free. Otherwise NULL.
 */
const char *frames_runtime_label(struct loader *loader, const struct dump *dump,
                                 enum dump_stack stack);

/* If the stack is inside an allocation function, the stack of its caller. Otherwise 0. */
enum dump_stack frames_allocating_stack(struct loader *loader, const struct dump *dump,
                                        enum dump_stack stack);

#endif
