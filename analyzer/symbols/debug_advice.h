/* How to get debug information for an installed file. */
#ifndef PROFINJ_SYMBOLS_DEBUG_ADVICE_H
#define PROFINJ_SYMBOLS_DEBUG_ADVICE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * For files that the distribution installed. It names this machine's packages and debuginfod server
 * where it can. The caller frees it.
 */
char *distribution_debug_advice(const char *const *paths, size_t count, bool asked_debuginfod);

#endif
