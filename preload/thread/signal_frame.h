/* Hands a signal that the kernel gave the library to a handler of the program's. */
#ifndef PROFINJ_THREAD_SIGNAL_FRAME_H
#define PROFINJ_THREAD_SIGNAL_FRAME_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/arch/arch.h"

struct delivery {
    int number;
    siginfo_t *info;
    ucontext_t *context;
    void *handler;
    bool wants_altstack;
    bool sets_mask;
    uint64_t mask;
};

/*
 * Moves the signal's frame to the stack that it would have had, and enters the handler as the
 * kernel would have: it returns straight to the interrupted code. `caller` is that of the
 * library's handler; if that was merely called, by a handler that chains, this calls and returns.
 */
void frame_deliver(const struct delivery *delivery, const struct caller *caller);

#endif
