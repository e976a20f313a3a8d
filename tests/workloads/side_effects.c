/* Programs that a careless profiler would harm, or would record wrongly. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static NOINLINE void compute(void)
{
    FOR_CPU_MS(100)
    KEEP(0);
}

static void locks_own_file(void)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    CHECK(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0);
    compute();
    struct flock conflict = {.l_type = F_WRLCK};
    CHECK(fcntl(fd, F_OFD_GETLK, &conflict) == 0 && conflict.l_type == F_RDLCK);
}

static void enter_sandbox(uint32_t answer_to_prctl)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, answer_to_prctl),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static NOINLINE void naps(void)
{
    KEEP(usleep(300000));
}

static sigjmp_buf timed_out;

static void time_out(int number)
{
    siglongjmp(timed_out, number);
}

static NOINLINE void overwrite_stack(void)
{
    char bytes[64 << 10];
    memset(bytes, 0xab, sizeof(bytes));
    KEEP(bytes);
}

static void jumps_out_of_system(void)
{
    unsetenv("LD_PRELOAD");
    setenv("KEPT", "yes", 1);
    signal(SIGUSR1, time_out);
    if (!sigsetjmp(timed_out, 1)) {
        KEEP(system("kill -USR1 $PPID"));
        abort();
    }
    overwrite_stack();
    CHECK(strcmp(getenv("KEPT"), "yes") == 0);
}

static char *scattered_variables[2000];

/* The file exists but cannot be executed, so each call returns. */
static int tries_to_exec(void *is_done)
{
    for (int i = 0; i < 20; i++)
        execve("/dev/null", (char *[]){"null", NULL}, scattered_variables);
    *(volatile int *)is_done = 1;
    return 0;
}

/* Unlike vfork, this clone lets the parent run on, with the same thread-local storage. */
static void execs_beside_parent(void)
{
    static char stack[256 << 10], texts[2][8192] = {"A=1", "B=2"};
    static volatile int is_done;
    for (size_t i = 0; i + 1 < sizeof(scattered_variables) / sizeof(char *); i++)
        scattered_variables[i] = texts[i % 2];
    for (int round = 0; round < 10; round++) {
        is_done = 0;
        pid_t child =
            clone(tries_to_exec, stack + sizeof(stack), CLONE_VM | SIGCHLD, (int *)&is_done);
        int status = -1;
        while (!is_done && waitpid(child, &status, WNOHANG) == 0)
            FOR_CPU_MS(1)
        KEEP(0);
        waitpid(child, &status, 0);
        CHECK(status == 0);
    }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static NOINLINE void *waits_long(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

/* Each `path` has a stack of its own. */
static NOINLINE void allocate_along(unsigned path, int depth)
{
    if (depth == 0) {
        void *block = malloc(100);
        KEEP(block);
        free(block);
    } else if (path & 1) {
        allocate_along(path >> 1, depth - 1);
        KEEP(1);
    } else {
        allocate_along(path >> 1, depth - 1);
        KEEP(2);
    }
}

static void waits_through_many_stacks(void)
{
    pthread_t waiter;
    pthread_mutex_lock(&mutex);
    pthread_create(&waiter, NULL, waits_long, NULL);
    while (*(volatile int *)&mutex != 2)
        usleep(1000);
    for (unsigned path = 0; path < 1 << 15; path++)
        allocate_along(path, 15);
    pthread_mutex_unlock(&mutex);
    pthread_join(waiter, NULL);
}

int main(int count, char **words)
{
    CHECK(count > 1);
#define CASE(name)                      \
    if (strcmp(words[1], #name) == 0) { \
        name();                         \
        return 0;                       \
    }
    CASE(locks_own_file)
    CASE(naps)
    CASE(jumps_out_of_system)
    CASE(execs_beside_parent)
    CASE(waits_through_many_stacks)
    enter_sandbox(strcmp(words[1], "refuses_prctl") == 0 ? SECCOMP_RET_ERRNO | EPERM
                                                         : SECCOMP_RET_ALLOW);
    if (count > 2)
        return execv(words[2], words + 2);
    compute();
    return 0;
}
