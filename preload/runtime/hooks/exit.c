/* The exits that run no exit handlers, and fork with and without fork handlers. */
#include <stdlib.h>
#include <unistd.h>

#include "preload/runtime/process_lifecycle.h"
#include "preload/sys/next.h"

EXPORT void _exit(int status)
{
    process_finish(DUMP_END_EXIT, status);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

EXPORT void quick_exit(int status)
{
    process_finish(DUMP_END_EXIT, status);
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}

/* Another library's constructor may fork before ours has run, and the child must join the run. */
EXPORT pid_t fork(void)
{
    process_start();
    return NEXT(fork)();
}

EXPORT_SINCE(2.34, pid_t, _Fork, (void))
{
    pid_t child = NEXT(_Fork)();
    if (child == 0) {
        process.has_stale_locks = true;
        process_start_forked();
    }
    return child;
}
