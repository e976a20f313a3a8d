/* malloc_loop PAIRS THREADS SITES SIZES: nothing but malloc and free, 19 frames or so deep. */
#include <pthread.h>

#include "tests/workloads/workload.h"

enum {
    DEPTH = 14,
    LIVE_BLOCKS = 16,
    MAX_SITES = 100,
    MAX_THREADS = 64,
};

static long pairs_each;
static unsigned site_count;
static unsigned size_count;

/* Each site is a call of its own. */
#define SITE(n)                                 \
    static NOINLINE void *site_##n(size_t size) \
    {                                           \
        void *block = malloc(size);             \
        KEEP(n);                                \
        return block;                           \
    }
#define SITE_NAME(n) site_##n,
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define FIFTY(X, a, b, c, d, e) TEN(X, a) TEN(X, b) TEN(X, c) TEN(X, d) TEN(X, e)
#define HUNDRED(X) FIFTY(X, 10, 11, 12, 13, 14) FIFTY(X, 15, 16, 17, 18, 19)
HUNDRED(SITE)
static void *(*const sites[MAX_SITES])(size_t) = {HUNDRED(SITE_NAME)};

static NOINLINE void churn(void)
{
    void *blocks[LIVE_BLOCKS] = {0};
    unsigned site = 0;
    unsigned size = 0;
    for (long i = 0; i < pairs_each; i++) {
        free(blocks[i % LIVE_BLOCKS]);
        blocks[i % LIVE_BLOCKS] = sites[site](16 + size);
        if (++site == site_count) {
            site = 0;
            size = size + 1 == size_count ? 0 : size + 1;
        }
    }
    for (int i = 0; i < LIVE_BLOCKS; i++)
        free(blocks[i]);
}

static NOINLINE void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        churn();
    KEEP(depth);
}

static void *work(void *unused)
{
    descend(DEPTH);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    long thread_count = atol(argv[2]);
    site_count = atoi(argv[3]);
    size_count = atoi(argv[4]);
    CHECK(thread_count > 0 && thread_count <= MAX_THREADS);
    CHECK(site_count > 0 && site_count <= MAX_SITES && size_count > 0);
    pairs_each = atol(argv[1]) / thread_count;

    pthread_t threads[MAX_THREADS];
    for (long i = 1; i < thread_count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    work(NULL);
    for (long i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
