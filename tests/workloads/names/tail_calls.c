/* One chain of tail calls that is unique, one that is not, and one that ends in malloc. */
#include <stdlib.h>

#include "work.h"

volatile int sink;
void *volatile kept;

NOINLINE void store(void)
{
    WORK();
}

NOINLINE void encode(void)
{
    sink += 1;
    store(); /* jump to store */
}

NOINLINE void save(void)
{
    sink += 2;
    encode();
}

NOINLINE void draw(void)
{
    sink += 3;
    WORK();
}

NOINLINE void left(void)
{
    sink += 4;
    draw();
}

NOINLINE void right(void)
{
    sink += 5;
    draw();
}

NOINLINE void either(int side)
{
    if (side)
        left();
    else
        right();
}

NOINLINE void *new_table(size_t rows)
{
    return malloc(rows << 20); /* jump to malloc */
}

int main(int argc, char **argv)
{
    (void)argv;
    save();
    either(argc);
    kept = new_table(argc);
    return 0;
}
