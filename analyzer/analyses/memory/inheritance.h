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

#endif
