/* Counts the calls of functions that were built with -finstrument-functions. */
#ifndef PROFINJ_SOURCES_CALLS_INSTRUMENTED_H
#define PROFINJ_SOURCES_CALLS_INSTRUMENTED_H

#include "preload/common/compiler.h"
#include "preload/common/format.h"
#include "preload/sources/calls/symbol_table.h"

/* May be called anywhere. Forwards to the hook that the program would have called. */
EXPORT void __cyg_profile_func_enter(void *function, void *call_site);

/* The rest is for the start of a process image. */

/* Whether the program's calls of the hook come here, and not to one of its own. */
bool instrumented_calls_arrive(void);

/* Whether a function's code calls the hook. A module may be instrumented in part. */
bool instrumented_has_hook(const struct function_symbol *symbol);

/* Makes room for this many functions, and forgets any earlier ones. */
bool instrumented_reset(size_t count);

/* From now on, counts the calls of record->address in the record. */
void instrumented_add(struct dump_calls *record);

#endif
