/* What the files of this directory keep for each thread. */
#ifndef PROFINJ_THREAD_SIGNAL_STATE_H
#define PROFINJ_THREAD_SIGNAL_STATE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/sys/memory.h"

struct perf_event;

/* Which of the hidden signals the program believes to be blocked. See mask.h. */
struct mask_view {
    uint64_t always; /* blocked although the primary signal is not */
    uint64_t never;  /* open although the primary signal is blocked */
    uint64_t parked; /* really blocked, because one of the program's own is waiting */
};

struct thread_signals {
    int number; /* the signal that this thread's timer sends */
    int timer;
    bool has_timer;
    bool is_suspended;
    uint64_t ticked_ns; /* the thread's ticked clocks, at its timer's last signal */
    uint64_t ticked_user_ns;
    uint64_t faults;           /* at the last sample on a nohz_full core */
    struct perf_event *events; /* those that signal this thread */
    struct mask_view view;
    struct address_range own_stack; /* the alternate stack that the kernel knows */
    bool has_own_stack;
    stack_t program_stack; /* the one that the program set */
};

#endif
