/* Memory that one function allocates and others touch, in known amounts. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "memory_cases.h"

SITE(make_grid, malloc(240 * MIB))
SITE(make_index, MAP(NULL, 160 * MIB, 0))

static NOINLINE void fill_grid(char *grid)
{
    TOUCH(grid, 120 * MIB); /* fills the grid */
}

static NOINLINE void extend_grid(char *grid)
{
    TOUCH(grid + 120 * MIB, 60 * MIB);
}

static NOINLINE void fill_index(char *index)
{
    TOUCH(index, 80 * MIB);
}

/* Without perf, a tick's faults go to one function. So the work is repeated for many ticks. */
static bool needs_another_round(void)
{
    return thread_cpu_ns() < 1000000000;
}

static char *fill_both(void)
{
    char *grid = make_grid(), *index = make_index();
    COUNT_FAULTS("fill_grid", fill_grid(grid));
    COUNT_FAULTS("fill_index", fill_index(index));
    COUNT_FAULTS("extend_grid", extend_grid(grid));
    free(grid);
    return index;
}

static void one_round(void)
{
    fill_both();
}

static void pairs(void)
{
    do
        munmap(fill_both(), 160 * MIB);
    while (needs_another_round());
}

static void killed(void)
{
    fill_grid(make_grid());
    SPIN_MS(400);
    raise(SIGKILL);
}

static NOINLINE void read_into(char *buffer, size_t size)
{
    int fd = open("/dev/zero", O_RDONLY);
    for (size_t done = 0; done < size; done += MIB)
        CHECK(read(fd, buffer + done, MIB) == MIB);
    close(fd);
}

static void system_calls(void)
{
    do {
        char *grid = make_grid(), *index = make_index();
        COUNT_FAULTS("fill_index", fill_index(index));
        COUNT_FAULTS("read_into", read_into(grid, 160 * MIB));
        free(grid);
        munmap(index, 160 * MIB);
    } while (needs_another_round());
    print_truth("total", (double)own_usage().ru_minflt);
}

SITE(make_populated, MAP(NULL, 160 * MIB, MAP_POPULATE))

static void populated(void)
{
    do {
        char *table;
        COUNT_FAULTS("make_populated", table = make_populated());
        munmap(table, 160 * MIB);
    } while (needs_another_round());
}

static void huge_pages(void)
{
    CHECK(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0) == 0);
    char *grid = make_grid(), *index = make_index();
    madvise(grid - (uintptr_t)grid % PAGE, 240 * MIB, MADV_HUGEPAGE);
    madvise(index, 160 * MIB, MADV_NOHUGEPAGE);
    COUNT_FAULTS("grid", (fill_grid(grid), extend_grid(grid)));
    COUNT_FAULTS("index", fill_index(index));
}

SITE(make_scratch, MAP(NULL, 64 * PAGE, 0))

/* Too many to watch them all. A quarter of each is touched. */
static void scratch(void)
{
    for (int i = 0; i < 3000; i++) {
        char *memory = make_scratch();
        TOUCH(memory, 16 * PAGE);
        munmap(memory, 64 * PAGE);
    }
}

/* The same in halves that are unmapped apart, between blocks that glibc maps and unmaps. */
static void *scratch_in_halves(void *argument)
{
    for (int i = 0; i < 500; i++) {
        char *memory = make_scratch(), *grid = make_grid();
        TOUCH(memory + 24 * PAGE, 16 * PAGE);
        munmap(memory + 32 * PAGE, 32 * PAGE);
        free(grid);
        munmap(memory, 32 * PAGE);
    }
    return argument;
}

static void scratch_in_threads(void)
{
    pthread_t threads[6];
    for (int i = 0; i < 6; i++)
        CHECK(pthread_create(&threads[i], NULL, scratch_in_halves, NULL) == 0);
    for (int i = 0; i < 6; i++)
        pthread_join(threads[i], NULL);
}

static char big_table[16 * MIB];

static NOINLINE void *fill_stack(void *argument)
{
    char frame[4 * MIB];
    TOUCH(frame, sizeof(frame));
    KEEP(frame);
    return argument;
}

static NOINLINE char *map_file(size_t size, int flags)
{
    int fd = open("table.bin", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(fd, (off_t)size) == 0);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    close(fd);
    return memory;
}

static void other_owners(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB);
    CHECK(pthread_create(&thread, &attributes, fill_stack, NULL) == 0);
    pthread_join(thread, NULL);
    TOUCH(big_table, sizeof(big_table));
    char *file = map_file(8 * MIB, MAP_PRIVATE);
    TOUCH(file, 8 * MIB);
}

enum {
    ROW_COUNT = 2000,
    ROW_SIZE = 10 * 4096
};

SITE(make_row, malloc(ROW_SIZE))

static NOINLINE void fill_rows(char **rows)
{
    for (int i = 0; i < ROW_COUNT; i++)
        TOUCH(rows[i], ROW_SIZE);
}

/* The allocator touches one page of each block, and fill_rows the other nine. */
static void small_blocks(void)
{
    static char *rows[ROW_COUNT];
    for (int i = 0; i < ROW_COUNT; i++)
        rows[i] = make_row();
    fill_rows(rows);
}

SITE(make_buffer, malloc(3 * PAGE))

/* Too small to be watched. The allocator touches one page of each block, and this the other two. */
static void unwatched_blocks(void)
{
    for (int i = 0; i < 30000; i++) {
        char *buffer = make_buffer();
        TOUCH(buffer, 3 * PAGE);
    }
}

static void shared_file(void)
{
    char *file = map_file(64 * MIB, MAP_SHARED);
    COUNT_FAULTS("file", TOUCH(file, 64 * MIB));
}

SITE(make_vast, MAP(NULL, 3072 * MIB, MAP_NORESERVE))
SITE(make_vast_shared, mmap(NULL, 3072 * MIB, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))

static void touch_far_apart(char *vast)
{
    TOUCH(vast + 1001 * MIB, 8 * MIB);
    TOUCH(vast + 3068 * MIB, 4 * MIB);
}

/* The pages of the shared mapping are in the child's page tables alone. */
static void vast_mappings(void)
{
    char *own = make_vast();
    touch_far_apart(own);
    munmap(own, 3072 * MIB);
    char *shared = make_vast_shared();
    CHECK(shared != MAP_FAILED);
    pid_t child = fork();
    if (child == 0) {
        touch_far_apart(shared);
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
    munmap(shared, 3072 * MIB);
}

static void static_data(void)
{
    COUNT_FAULTS("data", TOUCH(big_table, 4 * MIB));
}

static void copy_on_write(void)
{
    char *grid = make_grid();
    COUNT_FAULTS("parent", extend_grid(grid));
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        COUNT_FAULTS("child", extend_grid(grid));
        exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}

static char *volatile place;

SITE(map_whole, MAP(NULL, 16 * MIB, 0))
SITE(map_over, MAP(place, 4 * MIB, MAP_FIXED))
SITE(map_64, mmap64(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
SITE(map_again, mremap(place, 2 * MIB, MIB, 0))
SITE(map_small, MAP(NULL, MIB, 0))
SITE(map_larger, mremap(place, MIB, 6 * MIB, MREMAP_MAYMOVE))
SITE(move_break, sbrk(3 * MIB))
SITE(reserve, mmap(NULL, 64 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))

/* Of map_whole's four quarters, one is replaced, one unmapped, one touched and one left. */
static void mappings(void)
{
    char *whole = map_whole();
    place = whole + 4 * MIB;
    map_over();
    CHECK(munmap(whole + 8 * MIB, 4 * MIB) == 0);
    TOUCH(whole, 7 * MIB);
    place = map_64();
    map_again();
    place = map_small();
    char *larger = map_larger();
    TOUCH(larger, 5 * MIB);
    char *above_break = move_break();
    TOUCH(above_break, 2 * MIB);
    reserve();
}

SITE(make_node, malloc(1000))

/* Leaves 16 MB of its heap in use, and 48 MB free between. */
static void *fragment(void *argument)
{
    static char *nodes[64 * 1024];
    for (size_t i = 0; i < sizeof(nodes) / sizeof(nodes[0]); i++)
        nodes[i] = make_node();
    for (size_t i = 0; i < sizeof(nodes) / sizeof(nodes[0]); i++)
        if (i % 4 != 3)
            free(nodes[i]);
    return argument;
}

static void resident_peak(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, fragment, NULL) == 0);
    pthread_join(thread, NULL);
    fill_stack(NULL);
    TOUCH(big_table, sizeof(big_table));
    char *grid = make_grid(), *index = make_index();
    fill_index(index);
    fill_grid(grid);
    free(grid);
    munmap(index, 160 * MIB);
}

/* Grows slowly enough for a snapshot just below its peak, and then by the last 1/480 at once. */
static void late_rise(void)
{
    char *grid = make_grid();
    TOUCH(grid, 239 * MIB);
    for (size_t page = 0; page < MIB / 2 / PAGE; page++) {
        TOUCH(grid + 239 * MIB + page * PAGE, PAGE);
        SPIN_MS(3);
    }
    TOUCH(grid + 240 * MIB - MIB / 2, MIB / 2);
    free(grid);
}

int main(int argc, char **argv)
{
    static const struct memory_case cases[] = {
        {"one-round", one_round},
        {"pairs", pairs},
        {"killed", killed},
        {"system-calls", system_calls},
        {"populated", populated},
        {"huge-pages", huge_pages},
        {"scratch", scratch},
        {"scratch-in-threads", scratch_in_threads},
        {"other-owners", other_owners},
        {"small-blocks", small_blocks},
        {"unwatched-blocks", unwatched_blocks},
        {"shared-file", shared_file},
        {"vast-mappings", vast_mappings},
        {"static-data", static_data},
        {"copy-on-write", copy_on_write},
        {"mappings", mappings},
        {"resident-peak", resident_peak},
        {"late-rise", late_rise},
        {0},
    };
    /* One fault to a page, whatever the machine's setting. */
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    return run_case(cases, argc, argv);
}
