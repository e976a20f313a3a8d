/*
 * Marks (calls of profinj_begin and profinj_end) keep a stack of open regions for each thread, and
 * update a region's statistics when it ends. They may be called anywhere; a mark in a signal
 * handler that interrupted another mark is ignored.
 */
#ifndef PROFINJ_SOURCES_REGIONS_MARKS_H
#define PROFINJ_SOURCES_REGIONS_MARKS_H

#include "preload/thread/thread.h"

/* Returns a permanent copy of the name. */
EXPORT const char *profinj_begin(const char *name);
EXPORT void profinj_end(const char *name);

/*
 * Begins a region that tags samples but is not timed or counted, and points `name` at its permanent
 * copy. Returns the region's id, or 0 on failure.
 */
uint32_t marks_begin_untimed(const char **name);

#endif
