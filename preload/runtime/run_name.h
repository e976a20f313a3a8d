/* The default name of a run, and a process's rank in a parallel job. Only at the start. */
#ifndef PROFINJ_RUNTIME_RUN_NAME_H
#define PROFINJ_RUNTIME_RUN_NAME_H

#include <limits.h>

/* The same in all ranks of one job; otherwise the program, the time in UTC and the pid. */
void run_name_make(char name[NAME_MAX + 1]);

/* -1 outside a parallel job. */
int run_rank(void);

#endif
