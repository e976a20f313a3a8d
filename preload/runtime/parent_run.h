/*
 * Some programs, such as all Go programs, pass their children the original environment array, which
 * has no room for the run's variables. So LD_PRELOAD in that array gets a suffix that the loader
 * ignores. A child that finds only this mark looks for the dump in its parent's mappings. Only at
 * the start.
 */
#ifndef PROFINJ_RUNTIME_PARENT_RUN_H
#define PROFINJ_RUNTIME_PARENT_RUN_H

#include <stdbool.h>

/* `original` is what `environ` was before the library added to it. */
void parent_run_leave_mark(char **original);

/* Sets process.settings.out and .run, if there is a mark and the parent has a dump. */
bool parent_run_join(void);

#endif
