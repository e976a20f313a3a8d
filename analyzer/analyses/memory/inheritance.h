/*
 * The large blocks and the mappings that a forked process got from its ancestors. Their pages
 * fault again when the child first writes to them.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_INHERITANCE_H
#define PROFINJ_ANALYSES_MEMORY_INHERITANCE_H

#include "analyzer/profile/observer.h"

extern const struct observer inheritance_observer;

/*
 * The stack, for an origin, that allocated an address before the fork of the process being
 * replayed. 0 if that is not known, as when the filters leave the parent out.
 */
enum loader_stack inherited_stack(struct loader *loader, uint64_t address);

#endif
