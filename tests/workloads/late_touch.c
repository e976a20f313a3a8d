/* Allocates a large block, then many small ones, and only then touches the large one. */
#include <string.h>

#include "workload.h"

int main(void)
{
    const size_t size = 64 << 20;
    char *large = malloc(size);
    CHECK(large);
    KEEP(large);
    for (size_t i = 0; i < 100000; i++) {
        void *small = malloc(1 + i % 999);
        KEEP(small);
        free(small);
    }
    memset(large, 1, size);
    KEEP(large);
    free(large);
    return 0;
}
