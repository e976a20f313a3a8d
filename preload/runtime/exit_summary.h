/* Tells a user at a terminal how to read the profile, as the run ends. Needs 12 KB of stack. */
#ifndef PROFINJ_RUNTIME_EXIT_SUMMARY_H
#define PROFINJ_RUNTIME_EXIT_SUMMARY_H

void exit_summary_print(void);

#endif
