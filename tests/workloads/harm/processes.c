/* Programs that fork, spawn and exec. The tests count their dumps. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "scenario.h"

static atomic_bool is_done;

static void churn(void)
{
    for (size_t size = 16; size < 1 << 20; size *= 3) {
        void *block = malloc(size);
        KEEP(block);
        free(block);
    }
}

static void *fork_or_allocate(void *index)
{
    while (index && !is_done)
        churn();
    for (int i = 0; !index && i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            churn();
            exit(7);
        }
        CHECK(wait_for(child) == 7 << 8);
    }
    is_done = true;
    return NULL;
}

static void forks_while_threads_allocate(void)
{
    run_threads(3, fork_or_allocate);
    work();
}

static void forks_and_works_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    SHOW(wait_for(child));
}

/* No fork handler runs, so the child is not recorded. It must not write to its parent's dump. */
static void clones_raw(void)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        work();
        exit(0);
    }
    SHOW(wait_for(child));
    work();
}

/* What a new program has inherited. */
static void reports(void)
{
    sigset_t mask;
    sigset_t pending;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigpending(&pending) == 0);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        CHECK(sigaction(number, NULL, &action) == 0);
        printf("%d%d%d ", sigismember(&mask, number), sigismember(&pending, number),
               action.sa_handler == SIG_IGN);
    }
    SHOW(open("/dev/null", O_RDONLY));
    SPIN_MS(5);
}

static void block_and_ignore(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    signal(SIGPROF, SIG_IGN);
    signal(SIGSTKFLT, SIG_IGN);
}

static void spawn_in_each_way(void)
{
    char *command[] = {arguments[0], "reports", NULL};
    char *no_variables[] = {NULL};
    pid_t child;
    CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    SHOW(wait_for(child));
    CHECK(posix_spawnp(&child, command[0], NULL, NULL, command, no_variables) == 0);
    SHOW(wait_for(child));
#if __GLIBC_PREREQ(2, 39)
    int pidfd;
    siginfo_t ended;
    CHECK(pidfd_spawn(&pidfd, command[0], NULL, NULL, command, no_variables) == 0);
    CHECK(waitid(P_PIDFD, pidfd, &ended, WEXITED) == 0 && close(pidfd) == 0);
    CHECK(pidfd_spawnp(&pidfd, command[0], NULL, NULL, command, no_variables) == 0);
    CHECK(waitid(P_PIDFD, pidfd, &ended, WEXITED) == 0 && close(pidfd) == 0);
#endif
    SHOW(system("exit 3"));
    SHOW(pclose(popen("exit 4", "r")));

    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    child = vfork();
    if (child == 0) {
        signal(SIGPROF, SIG_DFL);
        execve(command[0], command, no_variables);
        _exit(1);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    SHOW(wait_for(child));
}

static void spawns(void)
{
    spawn_in_each_way();
    block_and_ignore();
    spawn_in_each_way();
    work();
    reports();
}

static void becomes_daemon(void)
{
    CHECK(daemon(0, 1) == 0);
    work();
    puts("done");
}

static void execs_in_each_way(void)
{
    char *self = arguments[0];
    int step = arguments[2] ? atoi(arguments[2]) : 0;
    char next[16];
    snprintf(next, sizeof(next), "%d", step + 1);
    char *command[] = {self, arguments[1], next, NULL};
    if (step == 4)
        block_and_ignore();
    reports();
    switch (step) {
    case 0:
        work();
        execv(self, command);
        break;
    case 1:
        execve(self, command, environ);
        break;
    case 2:
        execvp(self, command);
        break;
    case 3:
        execvpe(self, command, environ);
        break;
    case 4:
        execl(self, self, command[1], next, NULL);
        break;
    case 5:
        execlp(self, self, command[1], next, NULL);
        break;
    case 6:
        execle(self, self, command[1], next, NULL, environ);
        break;
    case 7:
        fexecve(open(self, O_RDONLY | O_CLOEXEC), command, environ);
        break;
    case 8:
#if __GLIBC_PREREQ(2, 34)
        execveat(AT_FDCWD, self, command, environ, 0);
#else
        execv(self, command);
#endif
        break;
    default:
        return;
    }
    abort();
}

/* A tick that comes during the exec would kill a program that has no handler for it. */
static void execs_unprofiled(void)
{
    char *command[] = {arguments[0], "reports", NULL};
    for (int i = 0; i < 12; i++) {
        pid_t child = fork();
        if (child == 0) {
            SPIN_MS(i * 0.4);
            execve(command[0], command, (char *[]){NULL});
            abort();
        }
        SHOW(wait_for(child));
    }
    work();
}

static void fails_to_exec(void)
{
    char *command[] = {"missing", NULL};
    SHOW(execv("/no/such/program", command) ? errno : 0);
    SHOW(execvp("no such program", command) ? errno : 0);
    SHOW(execv("/dev/null", command) ? errno : 0);
    work();
    reports();
}

static void changes_directory(void)
{
    CHECK(chdir("/") == 0);
    work();
    SHOW(system("exit 0"));
}

static volatile sig_atomic_t handler_forks;

static void fork_in_handler(int number)
{
#if __GLIBC_PREREQ(2, 34)
    pid_t child = _Fork();
#else
    pid_t child = fork();
#endif
    if (child == 0)
        _exit(0);
    handler_forks += wait_for(child) == 0 && number == SIGALRM;
}

static void forks_in_handler(void)
{
    signal(SIGALRM, fork_in_handler);
    for (int i = 0; i < 30; i++) {
        ualarm(300, 0);
        while (handler_forks == i) {
            void *block = malloc(5000);
            KEEP(block);
            free(block);
        }
    }
    work();
}

static void drops_privileges(void)
{
    const uid_t nobody = 65534;
    CHECK(setgid(nobody) == 0 && setuid(nobody) == 0);
    work();
    forks_and_works_in_child();
}

SCENARIOS(SCENARIO(forks_while_threads_allocate), SCENARIO(forks_and_works_in_child),
          SCENARIO(clones_raw), SCENARIO(reports), SCENARIO(spawns), SCENARIO(becomes_daemon),
          SCENARIO(execs_in_each_way), SCENARIO(execs_unprofiled), SCENARIO(fails_to_exec),
          SCENARIO(forks_in_handler), SCENARIO(changes_directory), SCENARIO(drops_privileges))
