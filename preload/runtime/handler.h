/* The two handlers that the library installs. */
#ifndef PROFINJ_RUNTIME_HANDLER_H
#define PROFINJ_RUNTIME_HANDLER_H

#include <signal.h>
#include <stdbool.h>

/* Takes a sample, or passes on a signal that is the program's. All signals are blocked in it. */
void handler_for_claimed(int number, siginfo_t *info, void *context);

/* Stands in for a handler of the program's that has SA_ONSTACK, with the same flags and mask. */
void handler_on_altstack(int number, siginfo_t *info, void *context);

/* Whether a signal came from the library's timers or events. May be called anywhere. */
bool handler_owns(const siginfo_t *info);

#endif
