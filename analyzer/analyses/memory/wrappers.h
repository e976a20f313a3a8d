/* Finds allocation wrappers: functions, such as xmalloc, that only pass a block on. */
#ifndef PROFINJ_ANALYSES_MEMORY_WRAPPERS_H
#define PROFINJ_ANALYSES_MEMORY_WRAPPERS_H

#include "analyzer/profile/profile.h"

bool function_has_wrapper_name(const struct function *function);

/*
 * For each node, whether it is a wrapper's call of the allocator or of another wrapper, by its name
 * or its machine code. This is for rows_options.skipped. The caller frees it.
 */
bool *wrappers_mark(const struct profile *profile);

#endif
