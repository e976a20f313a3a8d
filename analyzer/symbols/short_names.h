/* Gives each function the shortest display name that is unique. */
#ifndef PROFINJ_SYMBOLS_SHORT_NAMES_H
#define PROFINJ_SYMBOLS_SHORT_NAMES_H

#include "analyzer/symbols/registry.h"

/* Sets `short_name` in all entries. */
void short_names_assign(struct registry *registry);

#endif
