/* Heap blocks of known sizes and lifetimes. */
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "memory_cases.h"

static inline __attribute__((always_inline)) void *checked(int status, void *const *block)
{
    return status == 0 ? *block : NULL;
}

static void *aligned;

SITE(with_malloc, malloc(1001))
SITE(with_calloc, calloc(3, 334))
SITE(with_realloc, realloc(aligned, 1003))
SITE(with_reallocarray, reallocarray(aligned, 4, 251))
SITE(with_posix_memalign, checked(posix_memalign(&aligned, 64, 1005), &aligned))
SITE(with_aligned_alloc, aligned_alloc(16, 1008))
SITE(with_memalign, memalign(128, 1009))
SITE(with_valloc, valloc(1010))
SITE(with_pvalloc, pvalloc(4096))

static void entry_points(void)
{
    char *(*const sites[])(void) = {with_malloc,       with_calloc,         with_realloc,
                                    with_reallocarray, with_posix_memalign, with_aligned_alloc,
                                    with_memalign,     with_valloc};
    for (int round = 0; round < 10; round++) {
        for (size_t i = 0; i < sizeof(sites) / sizeof(sites[0]); i++) {
            aligned = NULL;
            char *block = sites[i]();
            if (round > 0)
                free(block);
        }
    }
    with_pvalloc();
}

SITE(early, malloc(30000))
SITE(at_peak, malloc(50000))
SITE(leaked, malloc(700))
SITE(temporary, malloc(90))
SITE(late, malloc(20000))

/* The peak has 100 of at_peak and 10 of leaked. */
static void lifetimes(void)
{
    char *blocks[100];
    for (int i = 0; i < 100; i++)
        blocks[i] = early();
    for (int i = 0; i < 10; i++)
        leaked();
    for (int i = 0; i < 100; i++)
        free(blocks[i]);
    for (int i = 0; i < 100; i++)
        blocks[i] = at_peak();
    usleep(50000);
    for (int i = 0; i < 100; i++)
        free(blocks[i]);
    for (int i = 0; i < 1000; i++)
        free(temporary());
    for (int i = 0; i < 5; i++)
        leaked();
    late();
}

static char *volatile resized;
static volatile size_t impossible = PTRDIFF_MAX;

SITE(first_size, malloc(1000))
SITE(moved, realloc(resized, 5 * MIB))
SITE(refused, realloc(resized, impossible))
SITE(survivor, malloc(3 * MIB))

static void reallocs(void)
{
    resized = first_size();
    resized = moved();
    resized = survivor();
    CHECK(!refused());
    resized = first_size();
    CHECK(!refused());
    free(resized);
}

SITE(in_parent, malloc(4 * MIB))
SITE(in_child, malloc(MIB))

static void forks(void)
{
    char *inherited = in_parent();
    pid_t child = fork();
    if (child == 0) {
        free(inherited);
        in_child();
        exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}

enum {
    THREADS = 8,
    ROUNDS = 50000,
    SHELVES = 64
};

static char *_Atomic shelves[SHELVES];
static pthread_barrier_t all_done;

SITE(passed_on, malloc(48))
SITE(kept_by_thread, malloc(100000))

/* Frees whichever block another thread left on a shelf, so addresses are reused at once. */
static void *swap_blocks(void *argument)
{
    for (size_t i = 0; i < ROUNDS; i++)
        free(atomic_exchange(&shelves[(i + (size_t)argument) % SHELVES], passed_on()));
    pthread_barrier_wait(&all_done);
    return kept_by_thread();
}

static void threads(void)
{
    pthread_t ids[THREADS];
    pthread_barrier_init(&all_done, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&ids[i], NULL, swap_blocks, (void *)i) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

SITE(of_16, malloc(16))
SITE(of_1000, malloc(1000))
SITE(of_100_000, malloc(100000))
SITE(of_100_000_000, malloc(100000000))

/* Each site allocates 200 MB, the others always between two of the smallest. */
static void sizes(void)
{
    for (int i = 0; i < 12500000; i++) {
        free(of_16());
        if (i % 125 < 2)
            free(of_1000());
        if (i % 6250 == 0)
            free(of_100_000());
        if (i % 6250000 == 0)
            free(of_100_000_000());
    }
}

SITE(copied_text, strdup("the user's own leak"))

static void library_state(void)
{
    setlocale(LC_ALL, "C.UTF-8");
    CHECK(localtime(&(time_t){0}));
    CHECK(setenv("KEPT", "by glibc", 1) == 0);
    print_truth("printed", 1);
    copied_text();
}

SITE(slow_leak, malloc(MIB))
SITE(steady_cache, malloc(2 * MIB))

/*
 * Steps of 40 ms, which print when they began. Between two, it leaks a block, and replaces one of a
 * cache that stays the same size.
 */
static void server(void)
{
    char *cache[10];
    int64_t began_ns[11];
    for (int i = 0; i < 10; i++)
        cache[i] = steady_cache();
    for (int i = 0; i < 10; i++) {
        began_ns[i] = clock_ns(CLOCK_MONOTONIC);
        SPIN_MS(40);
        free(cache[i]);
        cache[i] = steady_cache();
        memset(slow_leak(), 1, MIB);
    }
    began_ns[10] = clock_ns(CLOCK_MONOTONIC);
    SPIN_MS(40);
    for (int i = 0; i <= 10; i++)
        printf("step_%d %ld\n", i, began_ns[i] - run_origin_ns());
    print_truth("cpu_ns", (double)thread_cpu_ns());
}

SITE(churned, malloc(64))

static void churn(void)
{
    const char *count = getenv("COUNT");
    for (long left = count ? atol(count) : 0; left > 0; left--)
        free(churned());
}

int main(int argc, char **argv)
{
    static const struct memory_case cases[] = {
        {"entry-points", entry_points},
        {"lifetimes", lifetimes},
        {"reallocs", reallocs},
        {"forks", forks},
        {"threads", threads},
        {"sizes", sizes},
        {"library-state", library_state},
        {"server", server},
        {"churn", churn},
        {0},
    };
    return run_case(cases, argc, argv);
}
