/*
 * A new program inherits the signal mask, the ignored signals and the pending ones. It must get the
 * first two as the program sees them, and no pending sample, which would kill it.
 */
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/runtime/process_lifecycle.h"
#include "preload/sys/next.h"
#include "preload/thread/signal_actions.h"
#include "preload/thread/signal_mask.h"
#include "preload/thread/timer.h"

struct exec_state {
    uint64_t newly_blocked;
    uint64_t ignored;
    bool is_suspended;
    bool is_finished;
};

static struct exec_state prepare_spawn(void)
{
    /* The child of a constructor that runs before the library's would begin a run of its own. */
    process_start();
    return (struct exec_state){.newly_blocked = mask_apply_view(),
                               .ignored = actions_apply_ignored()};
}

/* A shell tries each directory of PATH in turn, and a missing file is not worth ending the dump. */
static struct exec_state prepare_exec(const char *path)
{
    bool is_missing = path && SYSCALL(SYS_faccessat, AT_FDCWD, path, F_OK) == -ENOENT;
    bool is_suspended = thread_current && !thread_current->signals.is_suspended;
    if (is_suspended)
        timer_suspend(thread_current);
    bool is_finished = !is_missing && process_finish(DUMP_END_EXEC, 0);
    return (struct exec_state){mask_apply_view(), actions_apply_ignored(), is_suspended,
                               is_finished};
}

static void undo_preparation(const struct exec_state *saved)
{
    int saved_errno = errno;
    actions_reinstall(saved->ignored);
    mask_undo_view(saved->newly_blocked);
    if (saved->is_finished)
        process_resume();
    if (saved->is_suspended)
        timer_resume(thread_current);
    errno = saved_errno;
}

#define UNDONE_ON_RETURN(preparation) \
    __attribute__((cleanup(undo_preparation), unused)) const struct exec_state saved = preparation

EXPORT int execve(const char *path, char *const arguments[], char *const variables[])
{
    UNDONE_ON_RETURN(prepare_exec(path));
    return NEXT(execve)(path, arguments, variables);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    UNDONE_ON_RETURN(prepare_exec(path));
    return NEXT(execv)(path, arguments);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    UNDONE_ON_RETURN(prepare_exec(NULL));
    return NEXT(execvp)(file, arguments);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[])
{
    UNDONE_ON_RETURN(prepare_exec(NULL));
    return NEXT(execvpe)(file, arguments, variables);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const variables[])
{
    UNDONE_ON_RETURN(prepare_exec(NULL));
    return NEXT(fexecve)(fd, arguments, variables);
}

EXPORT_SINCE(2.34, int, execveat,
             (int directory, const char *path, char *const arguments[], char *const variables[],
              int flags))
{
    UNDONE_ON_RETURN(prepare_exec(NULL));
    return NEXT(execveat)(directory, path, arguments, variables, flags);
}

enum list_form {
    LIST_PLAIN,
    LIST_SEARCHED,
    LIST_WITH_VARIABLES,
};

static int exec_list(enum list_form form, const char *path, const char *first, va_list rest)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char **arguments = alloca(count * sizeof(*arguments));
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    if (form == LIST_SEARCHED)
        return execvp(path, arguments);
    return execve(path, arguments, form == LIST_WITH_VARIABLES ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, form)                          \
    EXPORT int name(const char *path, const char *first, ...) \
    {                                                         \
        va_list rest;                                         \
        va_start(rest, first);                                \
        int result = exec_list(form, path, first, rest);      \
        va_end(rest);                                         \
        return result;                                        \
    }

DEFINE_EXEC_LIST(execl, LIST_PLAIN)
DEFINE_EXEC_LIST(execlp, LIST_SEARCHED)
DEFINE_EXEC_LIST(execle, LIST_WITH_VARIABLES)

EXPORT int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[],
                       char *const variables[])
{
    UNDONE_ON_RETURN(prepare_spawn());
    return NEXT(posix_spawn)(child, path, actions, attributes, arguments, variables);
}

EXPORT int posix_spawnp(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const variables[])
{
    UNDONE_ON_RETURN(prepare_spawn());
    return NEXT(posix_spawnp)(child, file, actions, attributes, arguments, variables);
}

EXPORT_SINCE(2.39, int, pidfd_spawn,
             (int *pidfd, const char *path, const posix_spawn_file_actions_t *actions,
              const posix_spawnattr_t *attributes, char *const arguments[],
              char *const variables[]))
{
    UNDONE_ON_RETURN(prepare_spawn());
    return NEXT(pidfd_spawn)(pidfd, path, actions, attributes, arguments, variables);
}

EXPORT_SINCE(2.39, int, pidfd_spawnp,
             (int *pidfd, const char *file, const posix_spawn_file_actions_t *actions,
              const posix_spawnattr_t *attributes, char *const arguments[],
              char *const variables[]))
{
    UNDONE_ON_RETURN(prepare_spawn());
    return NEXT(pidfd_spawnp)(pidfd, file, actions, attributes, arguments, variables);
}

EXPORT int system(const char *command)
{
    UNDONE_ON_RETURN(prepare_spawn());
    return NEXT(system)(command);
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    UNDONE_ON_RETURN(prepare_spawn());
    return NEXT(popen)(command, mode);
}
