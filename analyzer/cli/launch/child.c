#include "analyzer/cli/launch/child.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* What profinj inherited, and the program must inherit in turn. */
struct signal_state {
    sigset_t mask;
    struct sigaction on_child;
};

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* Job control keeps its effect, so that a shell sees the job stop. */
static void hold_signals(sigset_t *held, struct signal_state *saved)
{
    sigfillset(held);
    sigdelset(held, SIGTSTP);
    sigdelset(held, SIGTTIN);
    sigdelset(held, SIGTTOU);
    sigdelset(held, SIGCONT);
    sigprocmask(SIG_BLOCK, held, &saved->mask);
    /* Were SIGCHLD ignored, the status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &saved->on_child);
}

static void restore_signals(const struct signal_state *saved)
{
    sigaction(SIGCHLD, &saved->on_child, NULL);
    sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}

/* Whether the signal went to the whole process group, so that the program has it already. */
static bool reached_child(const siginfo_t *info, pid_t pid)
{
    if (getpgid(pid) != getpgrp())
        return false;
    if (info->si_code != SI_KERNEL)
        return info->si_code <= 0 && info->si_pid == pid;
    if (info->si_signo == SIGHUP)
        return getsid(0) != getpid();
    return info->si_signo == SIGINT || info->si_signo == SIGQUIT || info->si_signo == SIGWINCH;
}

static void wait_and_forward(const sigset_t *held, struct child *child)
{
    while (wait4(child->pid, &child->wait_status, WNOHANG, &child->usage) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(held, &info);
        if (number < 0 || number == SIGCHLD || reached_child(&info, child->pid))
            continue;
        if (info.si_code == SI_QUEUE)
            sigqueue(child->pid, number, info.si_value);
        else
            kill(child->pid, number);
    }
    /* A signal for the program that came with its end must not cut the tidying short. */
    while (sigtimedwait(held, NULL, &(struct timespec){0}) > 0)
        continue;
}

static _Noreturn void become_program(char **words, const struct environment *environment,
                                     const struct signal_state *saved, volatile int *error)
{
    /* SIGKILL cannot be forwarded, so the kernel must kill the program when profinj dies. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    restore_signals(saved);
    execvpe(words[0], words, environment->entries);
    *error = errno;
    _exit(1);
}

int child_run(char **words, const struct environment *environment, struct child *child)
{
    sigset_t held;
    struct signal_state saved;
    hold_signals(&held, &saved);
    fflush(stdout);

    *child = (struct child){.start_realtime_ns = clock_ns(CLOCK_REALTIME)};
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    /* After fork(), the launcher's own copy-on-write faults would count as the program's. */
    volatile int error = 0;
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        become_program(words, environment, &saved, &error); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (pid < 0)
        error = errno;
    child->pid = pid;
    if (child->pid > 0) {
        wait_and_forward(&held, child);
        child->elapsed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    }
    restore_signals(&saved);
    return error;
}
