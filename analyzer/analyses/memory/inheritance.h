/*
 * The large blocks and the mappings that a forked process inherited from its ancestors. Their pages
 * fault again when the child first writes to them (copy on write).
 */
#ifndef PROFINJ_ANALYSES_MEMORY_INHERITANCE_H
#define PROFINJ_ANALYSES_MEMORY_INHERITANCE_H

#include "analyzer/profile/observer.h"

extern const struct observer inheritance_observer;

/*
 * The stack that allocated an address before the process being replayed was forked. 0 if that is
 * not known, for example because the filters exclude the parent.
 */
enum loader_stack inherited_stack(struct loader *loader, uint64_t address);

/*
 * The stack that made the shared mappings which the process inherited, or a label if there are
 * several such stacks, or 0. A child faults on each of their pages anew.
 */
enum loader_stack inherited_shared_stack(struct loader *loader);

#endif
