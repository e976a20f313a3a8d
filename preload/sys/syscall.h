/*
 * Raw system calls. They leave errno alone, are no cancellation points, and pass no hook of ours
 * or of anyone else. May be used anywhere.
 */
#ifndef PROFINJ_SYS_SYSCALL_H
#define PROFINJ_SYS_SYSCALL_H

#include <sys/syscall.h>

static inline long syscall_raw(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    syscall_raw(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* SYSCALL(SYS_read, fd, buffer, size) returns the result, or a negated error number. */
#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#endif
