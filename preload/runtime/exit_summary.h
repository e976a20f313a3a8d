/* The line with which a run's first process ends on a terminal. Needs 12 KB of stack. */
#ifndef PROFINJ_RUNTIME_EXIT_SUMMARY_H
#define PROFINJ_RUNTIME_EXIT_SUMMARY_H

void exit_summary_print(void);

#endif
