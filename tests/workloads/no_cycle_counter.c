/* Turns the cycle counter off, as a sandbox does, and never reads it. */
#include <linux/seccomp.h>
#include <profinj.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static void work(void)
{
    for (long i = 0; i < 100000000; i++)
        __asm__ volatile("");
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "strict") == 0) {
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
            return 77;
        work();
        syscall(SYS_exit, 0);
    }
    profinj_begin("across");
    usleep(50000);
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0)
        return 77;
    usleep(50000);
    profinj_end("across");
    pid_t child = fork();
    work();
    int status = 0;
    if (child)
        waitpid(child, &status, 0);
    return status != 0;
}
