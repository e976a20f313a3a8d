/*
 * The regions that are open on a thread, and the tallying of each as it ends. Marks may be made
 * anywhere; one in a signal handler that interrupted another mark is ignored.
 */
#ifndef PROFINJ_SOURCES_REGIONS_MARKS_H
#define PROFINJ_SOURCES_REGIONS_MARKS_H

#include "preload/thread/thread.h"

/* Returns a copy of the name that lasts. */
EXPORT const char *profinj_begin(const char *name);
EXPORT void profinj_end(const char *name);

/*
 * Begins a region that samples carry and that counts no call, and points `name` at its copy.
 * Returns the region's id, or 0 if none began.
 */
uint32_t marks_begin_untimed(const char **name);

#endif
