/* Runs independent jobs on the cores that this process may use. */
#ifndef PROFINJ_BASE_PARALLEL_H
#define PROFINJ_BASE_PARALLEL_H

#include <stddef.h>

size_t parallel_cores(void);

/* Calls `job` with each number below `count`, and returns when all calls have. */
void parallel_run(size_t count, void (*job)(void *context, size_t number), void *context);

#endif
