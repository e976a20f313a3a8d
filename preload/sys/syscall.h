/*
 * Raw system calls. They leave errno alone, are not cancellation points, and bypass every hook.
 * Use only calls that every architecture has, such as openat and not open. May be used anywhere.
 */
#ifndef PROFINJ_SYS_SYSCALL_H
#define PROFINJ_SYS_SYSCALL_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "preload/arch/arch.h"

#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* SYSCALL(SYS_read, fd, buffer, size) returns the result, or a negated error number. */
#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* Whether seccomp applies to this thread. A filter may also refuse the question. */
static inline bool syscalls_are_filtered(void)
{
    long mode = SYSCALL(SYS_prctl, PR_GET_SECCOMP);
    return mode != 0 && mode != -EINVAL;
}

#endif
