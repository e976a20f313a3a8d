/*
 * The signals that the library handles, and the program's view of all handlers.
 *
 * Samples arrive on the primary signal until the program shows an interest in it, by blocking or
 * handling it. Threads then move to a spare one that the kernel never sends, and the primary
 * behaves as it would without the library. The handler of both stays the library's, and passes on
 * what is not its own. All but claim_signals() may be called anywhere.
 */
#ifndef PROFINJ_THREAD_SIGNAL_ACTIONS_H
#define PROFINJ_THREAD_SIGNAL_ACTIONS_H

#include <stdatomic.h>

#include "preload/common/compiler.h"
#include "preload/sys/signal_set.h"

struct claim {
    int primary;
    int spare;
    int toggle;
    uint64_t all;    /* these three; 0 until they are claimed */
    uint64_t hidden; /* the last two, which the program only believes to block */
    _Atomic bool prefers_spare;
};

extern HIDDEN struct claim claim;

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* Chooses the reserved signals, and installs `handler` for them. */
void claim_signals(signal_handler *handler);

/* Moves the calling thread to the spare signal now, and the others at their next sample. */
void claim_leave_primary(void);

/* Takes over a handler that libc may have set by itself. */
void claim_take_back(int number);

/* What the program has set for a signal. */
struct action {
    void *_Atomic handler;
    _Atomic int flags;
    _Atomic uint64_t mask;
};

const struct action *claim_action(int number);

/* Whether the program has a handler for a claimed signal. */
bool claim_is_handled(int number);

/* For SA_RESETHAND on a claimed signal. */
void claim_reset_action(int number);

/*
 * libc's own sigaction, for the claimed signals. The next one may be ThreadSanitizer's, which calls
 * a handler later, on the program's stack, and with a context that is gone.
 */
int claim_real_action(int number, const struct sigaction *action, struct sigaction *old);
EXPORT int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

/* sigaction, as the program sees it. */
int claim_change_action(int number, const struct sigaction *action, struct sigaction *old);

/* libc has set a signal's action by itself. Returns the old handler as the program saw it. */
sighandler_t claim_replaced_by_libc(int number, sighandler_t old);

/*
 * A new program inherits ignored signals, and resets handled ones. This really ignores those that
 * the program believes to be ignored, and returns them for claim_again().
 */
uint64_t claim_yield_ignored(void);
void claim_again(uint64_t signals);

#endif
