/* A program may turn off the cycle counter, which then kills whoever reads it. */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "preload/sys/clock.h"
#include "preload/sys/next.h"
#include "preload/thread/timer.h"

EXPORT int prctl(int option, ...)
{
    /* Like libc's, it takes four more words, however many the caller passed. */
    unsigned long words[4];
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, unsigned long);
    va_end(arguments);

    bool is_strict = option == PR_SET_SECCOMP && (int)words[0] == SECCOMP_MODE_STRICT;
    if (is_strict || (option == PR_SET_TSC && (int)words[0] == PR_TSC_SIGSEGV))
        clock_avoid_cycles();
    /* Strict mode also forbids the system calls that a sample makes. */
    struct thread *thread = is_strict ? thread_current : NULL;
    if (thread)
        timer_suspend(thread);
    int result = NEXT(prctl)(option, words[0], words[1], words[2], words[3]);
    if (thread && result != 0)
        timer_resume(thread);
    return result;
}
