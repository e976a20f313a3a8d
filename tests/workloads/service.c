/*
 * service SCENARIO [ARGUMENT]: a server in miniature, for PROFINJ_KEEP. It reports its own figures
 * as lines of `name number`.
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum {
    TABLE_BYTES = 3 << 20,
    SPIKE_BYTES = 96 << 20,
    CACHE_SLOTS = 512,
    ENTRY_BYTES = 20000,
    LEAK_BYTES = 1000,
    REQUESTS_PER_LEAK = 16,
    BUFFERS = 24,
    BUFFER_BYTES = 6000,
    PAGE = 4096,
};

static void *volatile sink;
static void *cache[CACHE_SLOTS];
static long leaked;

static long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Anonymous memory only, since the pages of files come and go. */
static long resident_bytes(void)
{
    char text[128] = "";
    FILE *statm = fopen("/proc/self/statm", "r");
    char *next = statm ? fgets(text, sizeof(text), statm) : NULL;
    if (!next)
        exit(1);
    fclose(statm);
    strtol(next, &next, 10);
    long all = strtol(next, &next, 10);
    return (all - strtol(next, &next, 10)) * PAGE;
}

static NOINLINE void load_table(void)
{
    sink = memset(malloc(TABLE_BYTES), 1, TABLE_BYTES);
}

/* Leaves 7 of its 8 pages mapped, in two pieces. */
static NOINLINE void map_arena(void)
{
    char *arena = mmap(NULL, (size_t)8 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(arena + (size_t)2 * PAGE, PAGE);
}

static NOINLINE void spike(void)
{
    free(sink = malloc(SPIKE_BYTES));
    sink = NULL;
}

static NOINLINE void audit(void)
{
    sink = malloc(LEAK_BYTES);
    leaked += LEAK_BYTES;
}

static NOINLINE void remember(long request)
{
    free(cache[request % CACHE_SLOTS]);
    cache[request % CACHE_SLOTS] = malloc(ENTRY_BYTES);
}

static NOINLINE void parse(void)
{
    for (int i = 0; i < BUFFERS; i++) {
        void *volatile buffer = malloc(BUFFER_BYTES);
        free(buffer);
    }
}

/* Each value of `path` is another stack. */
static NOINLINE void descend(unsigned path, int depth)
{
    if (depth == 0) {
        parse();
    } else if (path & 1) {
        descend(path >> 1, depth - 1);
        sink = NULL;
    } else {
        descend(path >> 1, depth - 1);
        sink = &leaked;
    }
    __asm__ volatile("");
}

static NOINLINE void last_phase(void)
{
    for (long start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < start + 200000000;) {
        for (volatile int i = 0; i < 100000; i++) {
        }
    }
}

static void *churn(void *requests)
{
    for (uintptr_t i = 0; i < (uintptr_t)requests; i++)
        descend(i * 2654435761U >> 8, 14);
    return NULL;
}

/* Without a number of requests, it runs until it is killed, and reports as it goes. */
static void serve(long requests)
{
    load_table();
    map_arena();
    for (long request = 0; request != requests; request++) {
        parse();
        remember(request);
        if (request % REQUESTS_PER_LEAK == 0)
            audit();
        if (request == requests / 8 && requests > 0)
            spike();
        if (request == requests / 2)
            printf("half_ns %ld\nhalf_leaked %ld\nhalf_resident %ld\n", clock_ns(CLOCK_REALTIME),
                   leaked, resident_bytes() - leaked);
        if (requests < 0 && request % 256 == 0)
            printf("leaked %ld at %ld\n", leaked, clock_ns(CLOCK_REALTIME));
    }
    printf("last_ns %ld\n", clock_ns(CLOCK_REALTIME));
    last_phase();
    printf("leaked %ld\nresident %ld\n", leaked, resident_bytes() - leaked);
    printf("end_ns %ld\n", clock_ns(CLOCK_REALTIME));
}

/* Short threads with ever new stacks, which crowd the table of frames. */
static void run_threads(long rounds)
{
    load_table();
    for (long round = 0; round < rounds; round++) {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++)
            pthread_create(&threads[i], NULL, churn, (void *)(uintptr_t)(100 + round * 3 + i));
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
    }
}

static void *idle(void *barrier)
{
    parse();
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

static void serve_beside_idle_threads(long count)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (long i = 0; i < count; i++)
        pthread_create(&(pthread_t){0}, NULL, idle, &barrier);
    pthread_barrier_wait(&barrier);
    serve(20000);
}

static sem_t has_worked, may_end;

static NOINLINE void *work_then_wait(void *unused)
{
    last_phase();
    sem_post(&has_worked);
    sem_wait(&may_end);
    return unused;
}

/* The thread's last sample expires, and its frames would leave the table, before it ends. */
static void outlast_last_sample(long rounds)
{
    pthread_t thread;
    sem_init(&has_worked, 0, 0);
    sem_init(&may_end, 0, 0);
    pthread_create(&thread, NULL, work_then_wait, NULL);
    sem_wait(&has_worked);
    run_threads(rounds);
    sem_post(&may_end);
    pthread_join(thread, NULL);
}

static NOINLINE char *reserve(size_t pages)
{
    return sink = mmap(NULL, pages * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static NOINLINE void commit(char *start, size_t pages)
{
    sink = mmap(start, pages * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static NOINLINE void enlarge(char *start, size_t pages)
{
    sink = mremap(start, pages * PAGE, 2 * pages * PAGE, MREMAP_MAYMOVE);
}

static NOINLINE void take_break(void)
{
    for (int i = 0; i < 200; i++)
        sink = sbrk(16);
}

/* Leaves 50 pages to reserve(), 20 to commit(), 14 to enlarge(), and 3200 bytes of the break. */
static void cut_mappings(long requests)
{
    char *arena = reserve(100);
    for (size_t page = 10; page < 60; page += 2)
        commit(arena + page * PAGE, 1);
    munmap(arena + (size_t)50 * PAGE, (size_t)30 * PAGE);
    enlarge(reserve(7), 7);
    take_break();
    serve(requests);
}

/* Every fourth child is killed. One lives throughout. */
static void fork_children(long count)
{
    pid_t lasting = fork();
    if (lasting == 0)
        pause();
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            parse();
            if (i % 4 == 0)
                raise(SIGKILL);
            _exit(0);
        }
        wait(NULL);
    }
    printf("lasting %d\n", lasting);
    kill(lasting, SIGKILL);
    wait(NULL);
}

int main(int count, char **words)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    long number = count > 2 ? strtol(words[2], NULL, 10) : -1;
    if (count > 3 && (chroot(words[3]) != 0 || setuid(65534) != 0))
        return 1;
    if (strcmp(words[1], "serve") == 0)
        serve(number);
    else if (strcmp(words[1], "threads") == 0)
        run_threads(number);
    else if (strcmp(words[1], "idle") == 0)
        serve_beside_idle_threads(number);
    else if (strcmp(words[1], "outlast") == 0)
        outlast_last_sample(number);
    else if (strcmp(words[1], "mappings") == 0)
        cut_mappings(number);
    else
        fork_children(number);
    return 0;
}
