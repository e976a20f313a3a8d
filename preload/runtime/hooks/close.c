/* Calls that close, copy or query descriptors. To the program, the library's are not open. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/common/compiler.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/next.h"

static bool is_ours(int fd)
{
    return fd >= 0 && descriptors_find(fd, fd) >= 0;
}

static int bad_descriptor(void)
{
    errno = EBADF;
    return -1;
}

/* close is a cancellation point. Act on a pending cancellation before the close is counted. */
EXPORT int close(int fd)
{
    pthread_testcancel();
    descriptors_begin_close();
    int result = is_ours(fd) ? bad_descriptor() : NEXT(close)(fd);
    descriptors_end_close();
    return result;
}

/* A shell calls this before it redirects a number, and later restores whatever was open there. */
EXPORT int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    return is_ours(fd) ? bad_descriptor() : NEXT(fcntl)(fd, command, argument);
}

EXPORT int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));

EXPORT int dup(int fd)
{
    return is_ours(fd) ? bad_descriptor() : NEXT(dup)(fd);
}

EXPORT int dup2(int old, int new)
{
    descriptors_begin_close();
    descriptors_vacate(new);
    int result = is_ours(old) ? bad_descriptor() : NEXT(dup2)(old, new);
    descriptors_end_close();
    return result;
}

EXPORT int dup3(int old, int new, int flags)
{
    descriptors_begin_close();
    descriptors_vacate(new);
    int result = is_ours(old) ? bad_descriptor() : NEXT(dup3)(old, new, flags);
    descriptors_end_close();
    return result;
}

int close_range(unsigned first, unsigned last, int flags);

static int close_around(unsigned first, unsigned last, int flags)
{
    for (int ours; (ours = descriptors_find(first, last)) >= 0; first = ours + 1) {
        if ((unsigned)ours > first && NEXT(close_range)(first, ours - 1, flags) != 0)
            return -1;
        if ((unsigned)ours == last)
            return 0;
    }
    return NEXT(close_range)(first, last, flags);
}

EXPORT_SINCE(2.34, int, close_range, (unsigned first, unsigned last, int flags))
{
    descriptors_begin_close();
    int result = close_around(first, last, flags);
    descriptors_end_close();
    return result;
}

EXPORT_SINCE(2.34, void, closefrom, (int first))
{
    descriptors_begin_close();
    if (close_around(MAX(first, 0), UINT_MAX, 0) != 0)
        NEXT(closefrom)(first);
    descriptors_end_close();
}
