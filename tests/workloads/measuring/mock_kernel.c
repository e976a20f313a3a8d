/*
 * Usage: mock_kernel old|hybrid CMD...
 *
 * Runs a command under ptrace, and changes its calls of perf_event_open. `old` refuses
 * inherit_thread, as Linux before 5.13 does. `hybrid` serves a hardware event with minor faults on
 * one CPU: the first that is allowed for PMU type 0 or 4, and the second for type 10.
 */
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ATOM_PMU_TYPE = 10,
    SYSCALL_STOP = SIGTRAP | 0x80,
};

static int allowed_cpu(int index)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    int cpu = 0;
    while (cpu < CPU_SETSIZE && (!CPU_ISSET(cpu, &allowed) || index-- > 0))
        cpu++;
    return cpu;
}

static void change_call(pid_t tid, bool is_old)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) || registers.orig_rax != SYS_perf_event_open)
        return;
    struct perf_event_attr attr;
    struct iovec here = {&attr, PERF_ATTR_SIZE_VER0};
    struct iovec there = {(void *)registers.rdi, PERF_ATTR_SIZE_VER0};
    process_vm_readv(tid, &here, 1, &there, 1, 0);
    if (is_old && attr.inherit_thread) {
        attr.read_format = ~0ULL; /* unknown flags give EINVAL */
    } else if (!is_old && attr.type == PERF_TYPE_HARDWARE) {
        registers.rdx = allowed_cpu(attr.config >> 32 == ATOM_PMU_TYPE);
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
    }
    process_vm_writev(tid, &here, 1, &there, 1, 0);
    ptrace(PTRACE_SETREGS, tid, NULL, &registers);
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(words[2], words + 2);
        _exit(127);
    }
    int status, result = 1;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            result = tid == child ? status != 0 : result;
            continue;
        }
        long number = WSTOPSIG(status);
        if (number == SYSCALL_STOP)
            change_call(tid, strcmp(words[1], "old") == 0);
        else if (number == SIGTRAP)
            ptrace(PTRACE_SETOPTIONS, tid, NULL,
                   PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                       PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
        bool is_own = number == SYSCALL_STOP || number == SIGTRAP || number == SIGSTOP;
        ptrace(PTRACE_SYSCALL, tid, NULL, is_own ? 0 : number);
    }
    return result;
}
