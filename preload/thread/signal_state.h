/* Each thread's timer, signal mask and alternate stack. */
#ifndef PROFINJ_THREAD_SIGNAL_STATE_H
#define PROFINJ_THREAD_SIGNAL_STATE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/sys/memory.h"

struct perf_event;

/* Which unblockable signals the program sees as blocked. See signal_mask.h. */
struct mask_view {
    uint64_t always;   /* blocked although the primary signal is not */
    uint64_t never;    /* unblocked although the primary signal is blocked */
    uint64_t deferred; /* really blocked, because the program has one pending */
};

struct thread_signals {
    int number; /* the signal that this thread's timer sends */
    int timer;
    bool has_timer;
    bool is_suspended;
    uint64_t ticked_ns; /* CPU time as counted at ticks, at the timer's last signal */
    uint64_t ticked_user_ns;
    uint64_t faults;           /* at the last sample on a nohz_full core */
    struct perf_event *events; /* those that signal this thread */
    struct mask_view view;
    struct address_range own_stack; /* the alternate stack that the kernel knows */
    bool has_own_stack;
    stack_t program_stack; /* the one that the program set */
};

#endif
