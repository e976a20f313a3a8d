/* fault_loop PAGES: nothing but page faults on fresh memory. */
#include <sys/mman.h>

#include "tests/workloads/workload.h"

enum {
    PAGE = 4096,
    PAGES_AT_ONCE = 4096,
    SIZE = PAGES_AT_ONCE * PAGE,
};

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (long left = atol(argv[1]); left > 0; left -= PAGES_AT_ONCE) {
        char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(pages != MAP_FAILED);
        madvise(pages, SIZE, MADV_NOHUGEPAGE);
        for (size_t offset = 0; offset < SIZE; offset += PAGE)
            pages[offset] = 1;
        munmap(pages, SIZE);
    }
    return 0;
}
