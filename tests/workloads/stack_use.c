/* Prints the most stack that a call of each kind has taken, in bytes. Link it with -z now. */
#include <fcntl.h>
#include <sys/time.h>
#include <time.h>

#include "memory_cases.h"

enum {
    PAINTED_WORDS = 512,
    PAINT = 0x5a5a5a5a,
};

/* The words below the stack pointer are painted before the statement, and searched after it. */
#define MEASURE(most, statement)                          \
    do {                                                  \
        volatile uint64_t *sp;                            \
        __asm__ volatile("mov %%rsp, %0" : "=r"(sp));     \
        for (long i = 1; i <= PAINTED_WORDS; i++)         \
            sp[-i] = PAINT;                               \
        statement;                                        \
        long words = PAINTED_WORDS;                       \
        while (words && sp[-words] == PAINT)              \
            words--;                                      \
        (most) = words * 8 > (most) ? words * 8 : (most); \
    } while (0)

int main(void)
{
    long clocks = 0, heap = 0, mappings = 0;
    int fd = open("/proc/self/exe", O_RDONLY);
    MEASURE(clocks, clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0}));
    MEASURE(clocks, gettimeofday(&(struct timeval){0}, NULL));
    for (size_t round = 0; round < 500; round++) {
        size_t size = (round % 7 + 1) * 16 * PAGE;
        char *volatile memory;
        MEASURE(heap, memory = malloc(size));
        MEASURE(heap, memory = realloc(memory, 2 * size));
        MEASURE(heap, free(memory));
        MEASURE(mappings, memory = MAP(NULL, size, 0));
        MEASURE(mappings, memory = mremap(memory, size, 2 * size, MREMAP_MAYMOVE));
        MEASURE(mappings, memory = MAP(memory, PAGE, MAP_FIXED));
        MEASURE(mappings, munmap(memory, 2 * size));
        MEASURE(mappings, memory = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));
        CHECK(munmap(memory, PAGE) == 0);
    }
    print_truth("clocks", (double)clocks);
    print_truth("heap", (double)heap);
    print_truth("mappings", (double)mappings);
    return 0;
}
