/* PROFINJ_CALLS: exact counts of calls, by breakpoints or by the compiler's instrumentation. */
#ifndef PROFINJ_SOURCES_CALLS_CALLS_H
#define PROFINJ_SOURCES_CALLS_CALLS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a breakpoint counts calls here, so that a sample is its cost. May be called anywhere. */
bool calls_break_at(uintptr_t address);

#endif
