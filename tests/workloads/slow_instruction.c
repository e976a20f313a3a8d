/* Spends its time in one division, and then touches and allocates on lines of their own. */
#include <sys/mman.h>

#include "workload.h"

enum {
    PAGES = 2000,
    PAGE = 4096,
};

/* Each division waits for the one before. */
#define DIVIDE(value) __asm__ volatile("mov $2, %%edx; div %1" : "+a"(value) : "r"(3UL) : "rdx")

static NOINLINE void hot(char *pages, double ms)
{
    uint64_t value = 1;
    FOR_CPU_MS(ms)
    for (int i = 0; i < 100000; i++)
        DIVIDE(value); /* divides */
    for (int i = 0; i < PAGES; i++)
        *(volatile char *)&pages[i * PAGE] = 1; /* touches */
    KEEP(malloc(12345));                        /* allocates */
}

int main(int argc, char **argv)
{
    char *pages =
        mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(argc == 2 && pages != MAP_FAILED);
    madvise(pages, PAGES * PAGE, MADV_NOHUGEPAGE);
    hot(pages, atof(argv[1]));
    return 0;
}
