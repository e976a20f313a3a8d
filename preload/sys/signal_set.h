/*
 * Signal sets in the kernel's format, one word, and the thread's real mask. May be used anywhere.
 */
#ifndef PROFINJ_SYS_SIGNAL_SET_H
#define PROFINJ_SYS_SIGNAL_SET_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "preload/sys/syscall.h"

enum {
    SIGNAL_LAST = 64,
    SIGNAL_FIRST_REALTIME = 32,
};

/* 0 for an invalid signal number. */
static inline uint64_t signal_bit(int number)
{
    return number >= 1 && number <= SIGNAL_LAST ? UINT64_C(1) << (number - 1) : 0;
}

static inline uint64_t signal_set_bits(const sigset_t *set)
{
    return set->__val[0];
}

static inline void signal_set_store(sigset_t *set, uint64_t bits)
{
    set->__val[0] = bits;
}

/* Returns the previous mask. */
static inline uint64_t signal_mask_change(int how, uint64_t bits)
{
    uint64_t old = 0;
    SYSCALL(SYS_rt_sigprocmask, how, &bits, &old, sizeof(bits));
    return old;
}

static inline uint64_t signal_mask_block_all(void)
{
    return signal_mask_change(SIG_SETMASK, UINT64_MAX);
}

static inline void signal_mask_restore(uint64_t bits)
{
    SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &bits, NULL, sizeof(bits));
}

/* Takes a pending signal of a set. Returns its number, or a negative one if there is none. */
static inline int signal_take_pending(uint64_t bits, siginfo_t *info)
{
    return (int)SYSCALL(SYS_rt_sigtimedwait, &bits, info, &(struct timespec){0}, sizeof(bits));
}

#endif
