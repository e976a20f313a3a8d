/* Allocates through wrappers, and through functions that look like wrappers and are not. */
#include <stdlib.h>

#include "workload.h"

#define OPAQUE __attribute__((noipa))

enum {
    SIZE = 1 << 20
};

struct table {
    size_t length;
    long items[];
};

OPAQUE static void *obtain(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

OPAQUE static void *obtain_with_header(size_t size)
{
    size_t *block = obtain(size + sizeof(*block));
    *block = size;
    return block + 1;
}

static inline void *xmalloc(size_t size)
{
    void *block = malloc(size);
    CHECK(block);
    return block;
}

OPAQUE static struct table *new_table(size_t length)
{
    struct table *table = obtain(sizeof(*table) + length * sizeof(long));
    table->length = length;
    return table;
}

OPAQUE static void *new_page(void)
{
    void *page = malloc(SIZE);
    CHECK(page);
    return page;
}

OPAQUE static void read_input(void)
{
    KEEP(obtain(SIZE));
}

OPAQUE static void make_index(void)
{
    KEEP(obtain_with_header(SIZE));
}

OPAQUE static void write_output(void)
{
    KEEP(xmalloc(SIZE));
}

int main(void)
{
    read_input();
    make_index();
    write_output();
    KEEP(new_table(SIZE / sizeof(long)));
    KEEP(new_page());
    for (int i = 0; i < 1000; i++) {
        void *small = obtain(16);
        KEEP(small);
        free(small);
    }
}
