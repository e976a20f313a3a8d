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

#include "preload/runtime/child_environment.h"
#include "preload/runtime/children.h"
#include "preload/runtime/process_lifecycle.h"
#include "preload/sys/libc.h"
#include "preload/sys/memory.h"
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

/*
 * A child of vfork may use the state of its parent's thread, which is suspended. A child of clone
 * may run beside that thread, and then has a stack of its own.
 */
static bool may_use_thread_state(uint32_t pid)
{
    return pid == process.pid ||
           (thread_current && address_range_holds(thread_current->stack, arch_sp()));
}

/* A shell tries each directory of PATH in turn, and a missing file is not worth ending the dump. */
static struct exec_state prepare_exec(const char *program, bool is_path, char *const variables[])
{
    bool is_missing = is_path && SYSCALL(SYS_faccessat, AT_FDCWD, program, F_OK) == -ENOENT;
    uint32_t pid = !is_missing && process_is_recording() ? SYSCALL(SYS_getpid) : 0;
    if (pid && may_use_thread_state(pid))
        children_note_program(pid, program, variables);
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

/* For PROFINJ_CHILDREN=force. The new array is on the stack, which a child of vfork cannot leak. */
#define RESTORE_LIBRARY(variables)                                           \
    const struct child_environment plan = child_environment_plan(variables); \
    void *room = plan.room ? alloca(plan.room) : NULL;                       \
    (variables) = child_environment_restore(&plan, room)

EXPORT int execve(const char *path, char *const arguments[], char *const variables[])
{
    RESTORE_LIBRARY(variables);
    UNDONE_ON_RETURN(prepare_exec(path, true, variables));
    return NEXT(execve)(path, arguments, variables);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    if (process.settings.forces_children)
        return execve(path, arguments, environ);
    UNDONE_ON_RETURN(prepare_exec(path, true, environ));
    return NEXT(execv)(path, arguments);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    if (process.settings.forces_children)
        return execvpe(file, arguments, environ);
    UNDONE_ON_RETURN(prepare_exec(file, false, environ));
    return NEXT(execvp)(file, arguments);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[])
{
    RESTORE_LIBRARY(variables);
    UNDONE_ON_RETURN(prepare_exec(file, false, variables));
    return NEXT(execvpe)(file, arguments, variables);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const variables[])
{
    RESTORE_LIBRARY(variables);
    UNDONE_ON_RETURN(prepare_exec(NULL, false, variables));
    return NEXT(fexecve)(fd, arguments, variables);
}

EXPORT_SINCE(2.34, int, execveat,
             (int directory, const char *path, char *const arguments[], char *const variables[],
              int flags))
{
    RESTORE_LIBRARY(variables);
    UNDONE_ON_RETURN(prepare_exec(directory == AT_FDCWD ? path : NULL, false, variables));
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

static int note_spawned(int error, const pid_t *child, const char *program, char *const variables[])
{
    if (!error && child)
        children_note_program(*child, program, variables);
    return error;
}

EXPORT int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[],
                       char *const variables[])
{
    UNDONE_ON_RETURN(prepare_spawn());
    RESTORE_LIBRARY(variables);
    int error = NEXT(posix_spawn)(child, path, actions, attributes, arguments, variables);
    return note_spawned(error, child, path, variables);
}

EXPORT int posix_spawnp(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const variables[])
{
    UNDONE_ON_RETURN(prepare_spawn());
    RESTORE_LIBRARY(variables);
    int error = NEXT(posix_spawnp)(child, file, actions, attributes, arguments, variables);
    return note_spawned(error, child, file, variables);
}

EXPORT_SINCE(2.39, int, pidfd_spawn,
             (int *pidfd, const char *path, const posix_spawn_file_actions_t *actions,
              const posix_spawnattr_t *attributes, char *const arguments[],
              char *const variables[]))
{
    UNDONE_ON_RETURN(prepare_spawn());
    RESTORE_LIBRARY(variables);
    return NEXT(pidfd_spawn)(pidfd, path, actions, attributes, arguments, variables);
}

EXPORT_SINCE(2.39, int, pidfd_spawnp,
             (int *pidfd, const char *file, const posix_spawn_file_actions_t *actions,
              const posix_spawnattr_t *attributes, char *const arguments[],
              char *const variables[]))
{
    UNDONE_ON_RETURN(prepare_spawn());
    RESTORE_LIBRARY(variables);
    return NEXT(pidfd_spawnp)(pidfd, file, actions, attributes, arguments, variables);
}

struct shell_state {
    char **original;
    void *room; /* NULL if `environ` was not replaced */
    size_t room_size;
};

/*
 * libc gives the shell `environ`, so that is replaced for the call. With other threads that could
 * undo their changes to it, so there the shell gets it as it is. The array is not on the stack,
 * because a signal handler may leave the call by longjmp.
 */
static struct shell_state prepare_shell(const char *command)
{
    const struct child_environment plan = child_environment_plan(environ);
    void *room = plan.room && libc_is_single_threaded() ? memory_map(plan.room) : NULL;
    struct shell_state shell = {environ, room, plan.room};
    if (room)
        environ = (char **)child_environment_restore(&plan, room);
    children_note_program(0, command, environ);
    return shell;
}

static void finish_shell(struct shell_state shell)
{
    if (!shell.room)
        return;
    environ = shell.original;
    memory_unmap(shell.room, shell.room_size);
}

EXPORT int system(const char *command)
{
    UNDONE_ON_RETURN(prepare_spawn());
    struct shell_state shell = prepare_shell(command);
    int status = NEXT(system)(command);
    finish_shell(shell);
    children_note_reaped(0, NULL);
    return status;
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    UNDONE_ON_RETURN(prepare_spawn());
    struct shell_state shell = prepare_shell(command);
    FILE *stream = NEXT(popen)(command, mode);
    finish_shell(shell);
    return stream;
}
