/* Costs of known sizes. The argument picks one: split, blocks, pages, sleep, team or spin. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workload.h"

NOINLINE static void sixty(void)
{
    SPIN_MS(1200); /* hot line */
}

NOINLINE static void thirty(void)
{
    SPIN_MS(600);
}

NOINLINE static void ten(void)
{
    SPIN_MS(200);
}

NOINLINE static void small_blocks(void)
{
    for (int i = 0; i < 4000000; i++) {
        void *block = malloc(100); /* allocating line */
        KEEP(block);
        free(block);
    }
}

NOINLINE static void touch_pages(size_t count)
{
    size_t page = getpagesize();
    volatile char *pages =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise((void *)pages, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        pages[i * page] = 1; /* touching line */
}

NOINLINE static void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        SPIN_MS(300);
    KEEP(depth);
}

NOINLINE static void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "worker-1");
    recurse(5);
    print_truth("worker", (double)thread_cpu_ns());
    return unused;
}

NOINLINE static void lead(void)
{
    SPIN_MS(200);
}

static void team(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, worker, NULL) == 0); /* creating line */
    lead();
    CHECK(pthread_join(thread, NULL) == 0);
}

/* Says when it has worked for a while, and ends when its input does. */
static void spin(void)
{
    lead();
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    CHECK(getchar() == EOF);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "split") == 0) {
        sixty();
        thirty();
        ten();
    } else if (strcmp(argv[1], "blocks") == 0) {
        small_blocks();
    } else if (strcmp(argv[1], "pages") == 0) {
        touch_pages(100000);
    } else if (strcmp(argv[1], "sleep") == 0) {
        usleep(1500000);
    } else if (strcmp(argv[1], "team") == 0) {
        team();
    } else {
        spin();
    }
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    print_truth("cpu", (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    print_truth("faults", (double)(usage.ru_minflt + usage.ru_majflt));
    return 0;
}
