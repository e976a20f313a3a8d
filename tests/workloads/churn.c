/* Allocates faster than the library would record. Prints the true totals. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SITE static __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum {
    LARGE = 200000,
    ROUNDS = 100000,
    SMALL = 4000,
    PAGE = 4096,
};

SITE void *wrapper(size_t size)
{
    void *block = malloc(size);
    KEEP(block);
    return block;
}

SITE void *scratch(void)
{
    void *block = wrapper(LARGE);
    KEEP(block);
    return block;
}

SITE void *lasting(void)
{
    void *block = wrapper(LARGE);
    KEEP(block);
    return block;
}

SITE void *grow(void)
{
    char *text = NULL;
    for (size_t size = LARGE; size < LARGE + 8 * ROUNDS; size += 8) {
        text = realloc(text, size);
        text[size - 1] = 1;
    }
    volatile size_t too_much = (size_t)1 << 60;
    void *failed = realloc(text, too_much);
    return failed ? failed : text;
}

static void *_Atomic handed;

/* Now and then a thread frees another's block, and so comes to allocate the same addresses. */
static void *churn(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        void *block = scratch();
        free(i % 100 ? block : atomic_exchange(&handed, block));
    }
    KEEP(lasting());
    return unused;
}

static void run_in_threads(void *(*work)(void *))
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    free(handed);
}

static long leaked, passed;

SITE void leak(void)
{
    KEEP(malloc(SMALL));
    leaked += SMALL;
}

SITE void pass(void)
{
    void *block = malloc(SMALL);
    KEEP(block);
    free(block);
    passed += SMALL;
}

/* Each sample has to unwind a new, deep stack. */
SITE void descend(int depth)
{
    for (int i = 0; i < 8; i++)
        pass();
    if (depth)
        descend(depth - 1);
    else
        for (int i = 0; i < 40; i++)
            leak();
    KEEP(&depth);
}

/* One block in 500 is leaked. */
static void serve(void)
{
    for (int i = 0; i < 20000; i++) {
        for (int j = 0; j < 499; j++)
            pass();
        leak();
    }
}

/* Neighbouring blocks keep realloc from growing in place, within a page too. */
static void *outgrow(void *unused)
{
    for (int round = 0; round < 100; round++) {
        char *text = NULL, *fence = NULL;
        for (size_t size = LARGE; size < LARGE + 8000; size += 8) {
            text = realloc(text, size);
            if (size % 1024 == 0) {
                free(fence);
                fence = scratch();
            }
            KEEP(text);
        }
        free(fence);
        free(text);
    }
    return unused;
}

SITE char *reserve(size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    KEEP(start);
    return start;
}

/* A sparse table, and a heap whose peak keeps rising. */
static void rise_beside_table(void)
{
    char *table = reserve((size_t)16 << 30);
    madvise(table, (size_t)16 << 30, MADV_NOHUGEPAGE);
    for (int i = 0; i < 100; i++) {
        KEEP(memset(wrapper(100000), 1, 100000));
        void *buffer = memset(wrapper(2 << 20), 1, 2 << 20);
        KEEP(buffer);
        free(buffer);
    }
    memset(table + ((size_t)9 << 30), 1, 8 << 20);
}

/* Mappings of many sizes, touched in their first page, go in one call that is far larger. */
static void unmap_at_once(void)
{
    size_t size = (size_t)3 << 30, total = 0;
    char *area = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    munmap(area + (16 << 20), size - (16 << 20));
    for (size_t i = 0; i < 40; i++) {
        size_t length = (2 + i * i) * PAGE;
        char *piece = mmap(area + (i + 1) * (16411 * PAGE), length, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        madvise(piece, length, MADV_NOHUGEPAGE);
        piece[0] = 1;
        total += length - PAGE;
    }
    munmap(area, size);
    printf("untouched %zu\n", total);
}

int main(int count, char **words)
{
    const char *name = count > 1 ? words[1] : "";
    if (strcmp(name, "large") == 0) {
        churn(NULL);
        free(handed);
        KEEP(grow());
    } else if (strcmp(name, "threads") == 0) {
        run_in_threads(churn);
    } else if (strcmp(name, "moving") == 0) {
        run_in_threads(outgrow);
    } else if (strcmp(name, "service") == 0) {
        serve();
        printf("leak %ld\npass %ld\n", leaked, passed);
    } else if (strcmp(name, "small") == 0) {
        for (int i = 0; i < 4000; i++)
            descend(500);
        printf("leak %ld\npass %ld\n", leaked, passed);
    } else if (strcmp(name, "table") == 0) {
        rise_beside_table();
    } else {
        unmap_at_once();
    }
    fflush(stdout);
    if (count > 2)
        raise(SIGKILL);
}
