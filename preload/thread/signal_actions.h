/*
 * The signals that the library reserves, and the program's view of all signal actions.
 *
 * Samples arrive on the primary signal (SIGPROF by default) until the program blocks or handles it.
 * Threads then switch to a spare signal that the kernel never sends, and the primary behaves as it
 * would without the library. The library's handler stays installed for both, and forwards the
 * signals that are not samples. All but signals_reserve() may be called anywhere.
 */
#ifndef PROFINJ_THREAD_SIGNAL_ACTIONS_H
#define PROFINJ_THREAD_SIGNAL_ACTIONS_H

#include <stdatomic.h>

#include "preload/common/compiler.h"
#include "preload/sys/signal_set.h"

struct reserved_signals {
    int primary;
    int spare;
    int toggle;
    uint64_t all;         /* these three; 0 until they are reserved */
    uint64_t unblockable; /* spare and toggle: blocking them is only emulated */
    _Atomic bool prefers_spare;
};

extern HIDDEN struct reserved_signals reserved;

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* Chooses the reserved signals, and installs `handler` for them. */
void signals_reserve(signal_handler *handler);

/* Moves the calling thread to the spare signal now, and the others at their next sample. */
void signals_switch_to_spare(void);

/*
 * Reinstalls our handler after libc may have set one internally, and keeps that one to forward to.
 */
void action_recapture(int number);

/* What the program has set for a signal. */
struct program_action {
    void *_Atomic handler;
    _Atomic int flags;
    _Atomic uint64_t mask;
};

const struct program_action *action_of(int number);

/* Whether the program has a handler for a reserved signal. */
bool action_is_handler(int number);

/* For SA_RESETHAND on a reserved signal. */
void action_reset(int number);

/*
 * libc's own sigaction, for the reserved signals. The next `sigaction` in the lookup order may be
 * ThreadSanitizer's, which calls a handler later, on the program's stack, with a stale context.
 */
int real_sigaction(int number, const struct sigaction *action, struct sigaction *old);
EXPORT int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

/* sigaction, as the program sees it. */
int action_change(int number, const struct sigaction *action, struct sigaction *old);

/* libc has set a signal's action by itself. Returns the old handler as the program saw it. */
sighandler_t action_replaced_by_libc(int number, sighandler_t old);

/*
 * exec keeps ignored signals ignored, but resets handled ones. So before an exec, this really
 * ignores the reserved signals that the program has set to SIG_IGN. Returns them for
 * actions_reinstall().
 */
uint64_t actions_apply_ignored(void);
void actions_reinstall(uint64_t signals);

#endif
