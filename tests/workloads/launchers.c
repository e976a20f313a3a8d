/* Programs that start others, or end unusually. They print the CPU time that the kernel counted. */
#include <fcntl.h>
#include <mqueue.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "harm/scenario.h"

static NOINLINE void hot(void)
{
    SPIN_MS(100);
}

static void print_children(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    double ns = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
                (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
    print_truth("children", ns);
    print_truth("total", ns + (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

/* Runs the remaining arguments by the method that the first names, with no environment. */
static void clears_environment(void)
{
    const char *method = arguments[2];
    char **words = arguments + 3, *nothing[] = {NULL}, command[4096];
    snprintf(command, sizeof(command), "%s %s", words[0], words[1]);
    pid_t child = 0;
    clearenv();
    if (strcmp(method, "system") == 0) {
        CHECK(system(command) == 0);
    } else if (strcmp(method, "popen") == 0) {
        CHECK(pclose(popen(command, "w")) == 0);
    } else if (strcmp(method, "spawn") == 0) {
        CHECK(posix_spawn(&child, words[0], NULL, NULL, words, nothing) == 0);
    } else if (strcmp(method, "fork") == 0 && (child = fork()) == 0) {
        execvp(words[0], words);
        _exit(1);
    } else if (strcmp(method, "vfork") == 0 && (child = vfork()) == 0) {
        execve(words[0], words, NULL);
        _exit(1);
    }
    CHECK(!child || wait_for(child) == 0);
    CHECK(!getenv("LD_PRELOAD"));
    print_children();
}

static void runs_and_works(void)
{
    pid_t child;
    CHECK(posix_spawn(&child, arguments[2], NULL, NULL, arguments + 2, environ) == 0);
    CHECK(wait_for(child) == 0);
    hot();
}

/* Most of a child's time goes into freeing its page tables, after its last instruction. */
static void forks_when_large(void)
{
    const size_t size = 100 << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        siginfo_t info;
        CHECK(i % 2 ? wait(NULL) == child : waitid(P_PID, child, &info, WEXITED) == 0);
    }
    print_children();
}

static void *fork_and_reap(void *unused)
{
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            SPIN_MS(5);
            _exit(0);
        }
        CHECK(wait_for(child) == 0);
    }
    return unused;
}

static void reaps_in_threads(void)
{
    run_threads(4, fork_and_reap);
    print_children();
}

static void reaps_by_system_call(void)
{
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            SPIN_MS(10);
            _exit(0);
        }
        CHECK(syscall(SYS_wait4, child, NULL, 0, NULL) == child);
    }
    print_children();
}

static void execs_with_bad_pointers(void)
{
    char *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *variables[] = {unreadable, NULL};
    CHECK(execve(unreadable, arguments, environ) == -1 && errno == EFAULT);
    CHECK(execve(arguments[0], arguments, (char **)unreadable) == -1 && errno == EFAULT);
    CHECK(execve(arguments[0], arguments, variables) == -1 && errno == EFAULT);
}

/* As Go programs do. */
static void exits_by_system_call(void)
{
    hot();
    syscall(SYS_exit_group, 7);
}

static void works_then_idles(void)
{
    hot();
    puts("idle");
    getchar();
}

static sem_t notified;
static _Atomic int64_t notified_ns;

static NOINLINE void on_notification(union sigval value)
{
    CHECK(value.sival_int == 42);
    SPIN_MS(50);
    notified_ns += thread_cpu_ns();
    sem_post(&notified);
}

static void is_notified_in_threads(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = on_notification,
                             .sigev_value.sival_int = 42};
    timer_t timer;
    CHECK(sem_init(&notified, 0, 0) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    for (int i = 0; i < 3; i++) {
        CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
        CHECK(sem_wait(&notified) == 0);
    }
    char name[32];
    snprintf(name, sizeof(name), "/profinj-test-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, NULL);
    if (queue >= 0) {
        CHECK(mq_unlink(name) == 0 && mq_notify(queue, &event) == 0);
        CHECK(mq_send(queue, "", 0, 0) == 0 && sem_wait(&notified) == 0);
    }
    print_truth("notified", (double)notified_ns);
}

SCENARIOS(SCENARIO(hot), SCENARIO(clears_environment), SCENARIO(runs_and_works),
          SCENARIO(forks_when_large), SCENARIO(reaps_in_threads), SCENARIO(reaps_by_system_call),
          SCENARIO(execs_with_bad_pointers), SCENARIO(exits_by_system_call),
          SCENARIO(works_then_idles), SCENARIO(is_notified_in_threads))
