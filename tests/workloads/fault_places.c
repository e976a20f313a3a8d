/* One function takes all the faults, and a bystander takes most of the time. */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

enum {
    PAGE = 4096,
    PAGES = 64,
    BYTES = PAGES * PAGE,
};

static char *map(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

__attribute__((noipa)) static void load(int zeros)
{
    char *memory = map(BYTES);
    if (read(zeros, memory, BYTES) != BYTES)
        exit(1);
    munmap(memory, BYTES);
}

__attribute__((noipa)) static void make_calls(int zeros)
{
    char byte;
    for (int i = 0; i < 100; i++) {
        if (access("/no/such/file", F_OK) == 0 || read(zeros, &byte, 1) != 1)
            exit(1);
    }
}

__attribute__((noipa)) static void touch(volatile char *memory, int pages)
{
    for (int i = 0; i < pages; i++)
        memory[(size_t)i * PAGE] = 1;
}

__attribute__((noipa)) static void compute(void)
{
    for (int i = 0; i < 300000; i++)
        __asm__ volatile("");
}

static void *serve(void *unused)
{
    char *memory = map(BYTES);
    touch(memory, PAGES);
    munmap(memory, BYTES);
    compute();
    return unused;
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    int zeros = open("/dev/zero", O_RDONLY);
    char *sparse = map((size_t)4000 * PAGE);
    for (int i = 0; i < 4000; i++) {
        pthread_t thread;
        if (strcmp(scenario, "read") == 0) {
            load(zeros);
            make_calls(zeros);
        } else if (strcmp(scenario, "sparse") == 0) {
            touch(sparse + (size_t)i * PAGE, 1);
            compute();
        } else if (pthread_create(&thread, NULL, serve, NULL) == 0) {
            pthread_join(thread, NULL);
        }
    }
    return 0;
}
