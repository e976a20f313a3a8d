/* The code that gdb_jit.c loads as if it had compiled it. It refers to nothing outside itself. */
#include <stddef.h>

static inline __attribute__((always_inline)) void *inlined(void *(*allocate)(size_t), size_t size)
{
    void *block = allocate(size); /* the inlined line */
    __asm__ volatile("" : "+r"(block));
    return block;
}

void *generated(void *(*allocate)(size_t), size_t size)
{
    return inlined(allocate, size); /* the calling line */
}
