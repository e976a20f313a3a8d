/* busy user|kernel|sleep|faults [STATUS]: spends its time in one way. */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

static NOINLINE void touch(size_t pages)
{
    for (size_t done = 0; done < pages; done += 1000) {
        size_t size = 1000 * 4096UL;
        char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(memory != MAP_FAILED);
        madvise(memory, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += 4096)
            ((volatile char *)memory)[at] = 1;
        munmap(memory, size);
    }
}

static NOINLINE void *on_thread(void *argument)
{
    touch(10000);
    for (int i = 0; i < 1000; i++)
        KEEP(malloc(10));
    return argument;
}

static NOINLINE void on_main(void)
{
    touch(30000);
    KEEP(0);
}

static void read_zeros(void)
{
    static char buffer[1 << 18];
    int fd = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(200 - (double)thread_cpu_ns() / 1e6)
    CHECK(read(fd, buffer, sizeof buffer) > 0);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    if (strcmp(argv[1], "user") == 0) {
        SPIN_MS(150);
    } else if (strcmp(argv[1], "kernel") == 0) {
        read_zeros();
    } else if (strcmp(argv[1], "sleep") == 0) {
        usleep(300000);
    } else if (strcmp(argv[1], "faults") == 0) {
        pthread_t id;
        CHECK(pthread_create(&id, NULL, on_thread, NULL) == 0);
        on_main();
        pthread_join(id, NULL);
    }
    return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
