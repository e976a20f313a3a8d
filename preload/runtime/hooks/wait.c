/* The functions that reap a child. The kernel then adds its CPU time to the parent's totals. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "preload/runtime/children.h"
#include "preload/sys/next.h"

/* The kernel has just written `*status`, so it is readable. */
static pid_t note_if_ended(pid_t pid, const int *status)
{
    if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
        children_note_reaped(pid, status);
    return pid;
}

EXPORT pid_t wait(int *status)
{
    pid_t pid = NEXT(wait)(status);
    if (pid > 0)
        children_note_reaped(pid, status);
    return pid;
}

EXPORT pid_t waitpid(pid_t pid, int *status, int options)
{
    int own_status = 0;
    int *place = status ? status : &own_status;
    return note_if_ended(NEXT(waitpid)(pid, place, options), place);
}

EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
    int own_status = 0;
    int *place = status ? status : &own_status;
    return note_if_ended(NEXT(wait3)(place, options, usage), place);
}

EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own_status = 0;
    int *place = status ? status : &own_status;
    return note_if_ended(NEXT(wait4)(pid, place, options, usage), place);
}

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    int result = NEXT(waitid)(type, id, info, options);
    if (result != 0 || !info || options & WNOWAIT || info->si_pid <= 0)
        return result;
    if (info->si_code == CLD_EXITED)
        children_note_reaped(info->si_pid, &(int){W_EXITCODE(info->si_status, 0)});
    else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        children_note_reaped(info->si_pid, &(int){W_EXITCODE(0, info->si_status)});
    return result;
}

/* libc waits past the hooks here, and the child's time must not be taken for the next one's. */
EXPORT int pclose(FILE *stream)
{
    int status = NEXT(pclose)(stream);
    children_note_reaped(0, NULL);
    return status;
}
