/*
 * Takes 12,000 page faults in each of four calls of touch(): on the first and the second CPU that
 * are allowed, then in a thread, and then in a child process.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

NOINLINE void *touch(void *unused)
{
    const size_t page = 4096, size = 12000 * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < size; i += page)
        memory[i] = 1;
    munmap(memory, size);
    return unused;
}

int main(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    for (int cpu = 0, used = 0; cpu < CPU_SETSIZE && used < 2; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof(one), &one);
        touch(NULL);
        used++;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, touch, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        touch(NULL);
    else
        wait(NULL);
    return 0;
}
