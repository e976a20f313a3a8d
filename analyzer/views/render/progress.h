/* A line on stderr that shows how far long work is. Silent off a terminal, and for short work. */
#ifndef PROFINJ_VIEWS_RENDER_PROGRESS_H
#define PROFINJ_VIEWS_RENDER_PROGRESS_H

#include <stdint.h>

/* Costs one reading of the clock; any thread may call it. A `total` of 0 is unknown. */
void progress_update(const char *activity, uint64_t done, uint64_t total);

/* Takes the line away. Call it before printing anything. */
void progress_end(void);

#endif
