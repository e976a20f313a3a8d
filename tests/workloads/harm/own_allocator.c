/* A program with its own strstr, and a malloc with only the four functions that glibc requires. */
#include "scenario.h"

enum {
    ALIGNMENT = 16
};

static _Alignas(ALIGNMENT) char pool[4 << 20];
static size_t used;

void *malloc(size_t size)
{
    char *block = pool + used;
    used += size + ALIGNMENT - size % ALIGNMENT;
    return used <= sizeof(pool) ? block : NULL;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *block, size_t size)
{
    void *moved = malloc(size);
    return moved && block ? memmove(moved, block, size) : moved;
}

void free(void *block)
{
    (void)block;
}

static volatile int searches;

char *strstr(const char *text, const char *part)
{
    searches++;
    return memmem(text, strlen(text), part, strlen(part));
}

int main(void)
{
    char *block = reallocarray(malloc(10), 10, 10);
    SHOW(block >= pool && block < pool + used);
    free(block);
    searches = 0;
    work();
    SHOW(searches);
    return 0;
}
