/* marks CASE: regions in the shapes that programs give them. */
#include <profinj.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static void repeat(const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        PROFINJ_BEGIN(name);
        PROFINJ_END(name);
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The true length of each call lies between the program's readings inside and outside it. */
static void timed(void)
{
    enum {
        CALLS = 1001
    };
    int64_t inside[CALLS];
    int64_t outside[CALLS];
    for (int i = 0; i < CALLS; i++) {
        int64_t before = clock_ns(CLOCK_MONOTONIC);
        PROFINJ_BEGIN("timed");
        int64_t start = clock_ns(CLOCK_MONOTONIC);
        do
            inside[i] = clock_ns(CLOCK_MONOTONIC) - start;
        while (inside[i] < 10000 + i % 100 * 500);
        PROFINJ_END("timed");
        outside[i] = clock_ns(CLOCK_MONOTONIC) - before;
    }
    for (int side = 0; side < 2; side++) {
        int64_t *ns = side ? outside : inside;
        const char *prefix = side ? "outside" : "inside";
        long total = 0;
        for (int i = 0; i < CALLS; i++)
            total += ns[i];
        qsort(ns + 1, CALLS - 1, sizeof *ns, compare);
        printf("%s_first_ns %ld\n%s_min_ns %ld\n", prefix, ns[0], prefix, ns[1]);
        printf("%s_median_ns %ld\n%s_p99_ns %ld\n", prefix, ns[500], prefix, ns[990]);
        printf("%s_total_ns %ld\n", prefix, total);
    }
    for (int i = 0; i < 100000; i++) {
        /* Still under way when the region begins, and no part of it. */
        double value = 3;
        __asm__ volatile(".rept 30; sqrtsd %0, %0; .endr" : "+x"(value));
        repeat("empty", 1);
    }
}

static NOINLINE void build_table(void)
{
    for (int i = 0; i < 3; i++) {
        PROFINJ_SCOPE("row");
        SPIN_MS(50);
    }
}

static NOINLINE void look_up(void)
{
    PROFINJ_SCOPE("probe");
    SPIN_BRIEFLY();
}

static void first(void)
{
    PROFINJ_SCOPE("all");
    for (int i = 0; i < 1500; i++) {
        PROFINJ_SCOPE("step");
        if (i == 0)
            build_table();
        else
            look_up();
    }
}

static void *worker(void *argument)
{
    repeat("work", 1000);
    return argument;
}

static void threads(void)
{
    for (int round = 0; round < 100; round++) {
        pthread_t ids[4];
        for (int i = 0; i < 4; i++)
            CHECK(pthread_create(&ids[i], NULL, worker, NULL) == 0);
        for (int i = 0; i < 4; i++)
            pthread_join(ids[i], NULL);
    }
    PROFINJ_SCOPE("main");
    repeat("work", 5);
}

static void *lasting_worker(void *barrier)
{
    const char *names[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"};
    for (int i = 0; i < 10; i++)
        repeat(names[i], 10);
    pthread_barrier_wait(barrier);
    return NULL;
}

/* 200 threads at once, each with regions of its own. */
static void crowd(void)
{
    pthread_t ids[200];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 200);
    for (int i = 0; i < 200; i++)
        CHECK(pthread_create(&ids[i], NULL, lasting_worker, &barrier) == 0);
    for (int i = 0; i < 200; i++)
        pthread_join(ids[i], NULL);
}

static void *named_worker(void *name)
{
    pthread_setname_np(pthread_self(), name);
    repeat("work", (int)strlen(name));
    return NULL;
}

/* Each makes as many calls as its name has letters, and ends before the next begins. */
static void turns(void)
{
    char *names[] = {"reader", "parser-1", "parser-two"};
    for (int i = 0; i < 3; i++) {
        pthread_t id;
        CHECK(pthread_create(&id, NULL, named_worker, names[i]) == 0);
        pthread_join(id, NULL);
    }
    repeat("work", 100);
}

static void forks(void)
{
    PROFINJ_SCOPE("around");
    repeat("step", 100);
    pid_t child = fork();
    repeat("step", child ? 20 : 3);
    if (child)
        CHECK(wait(NULL) == child);
    else
        SPIN_MS(60);
}

static void killed(void)
{
    repeat("step", 12345);
    PROFINJ_BEGIN("open");
    raise(SIGKILL);
}

static NOINLINE void descend(int depth)
{
    PROFINJ_SCOPE(depth % 2 ? "odd" : "even");
    if (depth)
        descend(depth - 1);
    else
        SPIN_MS(10);
}

static void recursive(void)
{
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    descend(9999);
    descend(9999);
    print_truth("elapsed_ns", (double)(clock_ns(CLOCK_MONOTONIC) - start));
}

static void unpaired(void)
{
    PROFINJ_END("never begun");
    PROFINJ_BEGIN("outer");
    PROFINJ_BEGIN("abandoned");
    PROFINJ_END("outer");
    repeat(NULL, 2);
    for (int i = 0; i < 100000; i++) {
        PROFINJ_BEGIN("leaked");
        repeat("sound", 1);
    }
}

static void name_in_buffer(int count, int distinct)
{
    char name[32];
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "item %d", i % distinct);
        repeat(name, 1);
    }
}

static void reused(void)
{
    name_in_buffer(300, 3);
    repeat("\033[31m\"<b>\xff,\n", 1);
}

static void countless(void)
{
    name_in_buffer(300000, 300000);
}

static void memory(void)
{
    for (int i = 0; i < 100; i++) {
        PROFINJ_SCOPE("allocate");
        for (int block = 0; block < 7; block++)
            KEEP(malloc(24));
    }
    size_t size = 20000 * 4096UL;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (int i = 0; i < 100; i++) {
        PROFINJ_SCOPE("touch");
        for (int page = 0; page < 200; page++, pages += 4096)
            *(volatile char *)pages = 1;
    }
    PROFINJ_SCOPE("sleep");
    for (int i = 0; i < 20; i++)
        usleep(100);
}

static NOINLINE void unrecorded(void)
{
    SPIN_MS(100);
}

static NOINLINE void recorded(void)
{
    SPIN_MS(100);
}

static void paused(void)
{
    profinj_pause();
    repeat("step", 1000);
    unrecorded();
    profinj_resume();
    repeat("step", 7);
    recorded();
}

static NOINLINE void *pool_take(char **pool, size_t size)
{
    void *block = *pool;
    *pool += size;
    profinj_alloc(block, size);
    return block;
}

static NOINLINE void pooled(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    char *pool = malloc(100 * 40960);
    for (int i = 0; i < 100; i++) {
        void *block = memset(pool_take(&pool, 40960), 1, 40960);
        KEEP(block);
        if (i % 4)
            profinj_free(block);
    }
}

static void on_alarm(int number)
{
    (void)number;
    repeat("handler", 1);
}

static void signalled(void)
{
    signal(SIGALRM, on_alarm);
    ualarm(100, 100);
    repeat("step", 2000000);
    ualarm(0, 0);
}

int main(int argc, char **argv)
{
#define CASE(name)                                \
    if (argc == 2 && strcmp(argv[1], #name) == 0) \
    name()
    CASE(timed);
    CASE(first);
    CASE(threads);
    CASE(crowd);
    CASE(turns);
    CASE(forks);
    CASE(killed);
    CASE(recursive);
    CASE(unpaired);
    CASE(reused);
    CASE(countless);
    CASE(memory);
    CASE(paused);
    CASE(pooled);
    CASE(signalled);
    return 0;
}
