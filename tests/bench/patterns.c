/* Ways to use memory, threads and processes that are costly to record: `patterns NAME N M`. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum {
    PIECE = 64 << 10,
    MAX_LIVE = 60000,
    READ_WRITE = PROT_READ | PROT_WRITE,
};

static long count, amount;
static char *live[MAX_LIVE];
static pthread_barrier_t barrier;

static void spin(long steps)
{
    unsigned long value = 1;
    for (long i = 0; i < steps; i++) {
        value = value * 6364136223846793005 + 1;
        KEEP(value);
    }
}

static char *map(char *at, size_t size, int protection)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    char *start = mmap(at, size, protection, flags, -1, 0);
    if (start == MAP_FAILED)
        abort();
    return start;
}

static void *touched(void *block, size_t size)
{
    KEEP(memset(block, 1, size));
    return block;
}

static void growing_realloc(void)
{
    for (long i = 0; i < count; i++) {
        live[0] = realloc(live[0], (i + 1) * amount);
        touched(live[0] + i * amount, amount);
    }
}

static void large_loop(void)
{
    for (long i = 0; i < count; i++)
        free(touched(malloc(amount), 4096));
}

static void large_live(void)
{
    for (long i = 0; i < count; i++)
        live[i] = touched(malloc(amount), 1);
    for (long i = 0; i < count; i++)
        free(live[i]);
}

static void live_mappings(void)
{
    for (long i = 0; i < count; i++)
        live[i] = touched(map(NULL, PIECE, READ_WRITE), 1);
    for (long i = 0; i < amount; i++) {
        char **victim = &live[random() % count];
        munmap(*victim, PIECE);
        *victim = touched(map(NULL, PIECE, READ_WRITE), 1);
    }
}

static void commits(void)
{
    char *area = map(NULL, count * PIECE, PROT_NONE);
    for (long i = 0; i < amount; i++) {
        touched(map(area + random() % count * PIECE, PIECE, READ_WRITE), 1);
        map(area + random() % count * PIECE, PIECE, PROT_NONE);
    }
}

static void rising_peak(void)
{
    touched(map(NULL, amount << 30, READ_WRITE), 1);
    for (long i = 0; i < count; i++) {
        live[i] = touched(malloc(100000), 100000);
        free(touched(malloc(2 << 20), 2 << 20));
    }
}

static void peak_among_mappings(void)
{
    for (long i = 0; i < count; i++)
        touched(map(NULL, PIECE, READ_WRITE), 1);
    for (long i = 0; i < amount; i++) {
        live[i] = touched(malloc(700000), 700000);
        munmap(touched(map(NULL, 8 << 20, READ_WRITE), 8 << 20), 8 << 20);
    }
}

static void sparse_table(void)
{
    char *table = map(NULL, amount << 30, READ_WRITE);
    for (long i = 0; i < count; i++)
        touched(table + (amount << 30) / count * i, 1);
    spin(100000000);
}

static void reservations(void)
{
    for (long i = 0; i < count; i++) {
        char *area = map(NULL, amount << 30, PROT_NONE);
        mprotect(area, 1 << 20, READ_WRITE);
        munmap(touched(area, 1 << 20), amount << 30);
    }
}

static void file_mappings(void)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    for (long i = 0; i < count; i++) {
        char *start = mmap(NULL, PIECE, PROT_READ, MAP_PRIVATE, fd, 0);
        KEEP(*(volatile char *)start);
        munmap(start, PIECE);
    }
}

static void growing_mremap(void)
{
    char *start = map(NULL, amount, READ_WRITE);
    for (long i = 0; i < count; i++) {
        start = mremap(start, (i + 1) * amount, (i + 2) * amount, MREMAP_MAYMOVE);
        touched(start + (i + 1) * amount, amount);
    }
}

static __attribute__((noinline)) void descend(long depth)
{
    void *block = touched(malloc(200), 1);
    spin(50);
    if (depth)
        descend(depth - 1);
    free(block);
}

static void deep_allocations(void)
{
    for (long i = 0; i < count; i++)
        descend(amount);
}

static void jumps(void)
{
    static sigjmp_buf target;
    for (volatile long i = 0; i < count; i++)
        if (!sigsetjmp(target, 0))
            siglongjmp(target, 1);
}

static void *work_together(void *is_together)
{
    if (is_together)
        pthread_barrier_wait(&barrier);
    spin(amount);
    if (is_together)
        pthread_barrier_wait(&barrier);
    return NULL;
}

static void empty_threads(void)
{
    pthread_t thread;
    for (long i = 0; i < count; i++)
        if (pthread_create(&thread, NULL, work_together, NULL) || pthread_join(thread, NULL))
            abort();
}

static void many_threads(void)
{
    static pthread_t threads[MAX_LIVE];
    pthread_barrier_init(&barrier, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work_together, &barrier))
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void forks(void)
{
    for (long i = 0; i < amount << 10; i++)
        touched(malloc(1000), 1000);
    for (long i = 0; i < count; i++) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    }
}

/* Requests of short-lived strings, with a cache and a slow leak. */
static void service(void)
{
    char *strings[40];
    for (long i = 0; i < count; i++) {
        for (size_t k = 0; k < 40; k++)
            strings[k] = touched(malloc(100 + 10 * k), 100 + 10 * k);
        free(live[i % amount]);
        live[i % amount] = strings[0];
        for (size_t k = 1; k < 40; k++)
            free(strings[k]);
        if (i % 8 == 0)
            touched(malloc(200), 200);
    }
}

/* As after days of serving: it writes `count` large blocks to the dump, and then serves for ever.
 */
static void old_service(void)
{
    for (long i = 0; i < count; i++) {
        void *volatile block = malloc(140000);
        free(block);
    }
    puts("ready");
    fflush(stdout);
    for (count = 100000;;)
        service();
}

#define PATTERN(name) \
    {                 \
#name, name   \
    }

int main(int word_count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } patterns[] = {
        PATTERN(growing_realloc),     PATTERN(large_loop),       PATTERN(large_live),
        PATTERN(live_mappings),       PATTERN(commits),          PATTERN(rising_peak),
        PATTERN(sparse_table),        PATTERN(reservations),     PATTERN(file_mappings),
        PATTERN(growing_mremap),      PATTERN(deep_allocations), PATTERN(jumps),
        PATTERN(empty_threads),       PATTERN(many_threads),     PATTERN(forks),
        PATTERN(peak_among_mappings), PATTERN(service),          PATTERN(old_service),
    };
    for (size_t i = 0; word_count == 4 && i < sizeof(patterns) / sizeof(*patterns); i++) {
        if (strcmp(words[1], patterns[i].name) != 0)
            continue;
        count = strtol(words[2], NULL, 10);
        amount = strtol(words[3], NULL, 10);
        patterns[i].run();
        return 0;
    }
    return 2;
}
