/* The handler of the reserved signals (see thread/signal_actions.h). */
#ifndef PROFINJ_RUNTIME_HANDLER_H
#define PROFINJ_RUNTIME_HANDLER_H

#include <signal.h>

/* Takes a sample, or passes on a signal that is the program's. All signals are blocked in it. */
void handle_reserved_signal(int number, siginfo_t *info, void *context);

#endif
