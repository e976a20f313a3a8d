/* Programs that take all descriptors for their own, count their threads, or cancel them. */
#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#endif

#include "scenario.h"

enum {
    LIMIT = 1024
};

static void set_limit(rlim_t limit)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, limit}) == 0);
}

static void opens_lowest(void)
{
    SHOW(open("/dev/null", O_RDONLY));
    work();
    SHOW(open("/dev/null", O_RDONLY));
}

static void closes_all(void)
{
    set_limit(LIMIT);
    work();
    int closed = 0;
    for (int fd = 3; fd < LIMIT; fd++)
        closed += close(fd) == 0;
    SHOW(closed);
#if __GLIBC_PREREQ(2, 34)
    SHOW(close_range(3, ~0U, 0));
    closefrom(3);
#endif
    opens_lowest();
}

/* Puts a pipe with known contents on every number, and checks that nobody else used any. */
static void take_every_number(long (*duplicate)(int, int))
{
    int ends[2];
    char text[16] = "";
    set_limit(LIMIT);
    work();
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], "untouched", 9) == 9);
    for (int fd = ends[1] + 1; fd < LIMIT; fd++)
        CHECK(duplicate(ends[fd % 2], fd) == fd);
    work();
    pid_t child = fork();
    int still_open = 0;
    for (int fd = 0; fd < LIMIT; fd++)
        still_open += fcntl(fd, F_GETFD) == 0;
    if (child == 0)
        _exit(still_open != LIMIT);
    SHOW(wait_for(child));
    SHOW(still_open);
    SHOW(read(ends[0], text, sizeof(text) - 1));
    puts(text);
}

static long duplicate_by_libc(int old, int new)
{
    return new % 4 < 2 ? dup2(old, new) : dup3(old, new, 0);
}

static long duplicate_raw(int old, int new)
{
    return syscall(SYS_dup3, old, new, 0);
}

static void duplicates_over_all(void)
{
    take_every_number(duplicate_by_libc);
}

static void duplicates_past_libc(void)
{
    take_every_number(duplicate_raw);
}

static void has_few_descriptors(void)
{
    set_limit(16);
    work();
    int opened = 0;
    while (open("/dev/null", O_RDONLY) >= 0)
        opened++;
    SHOW(opened);
    work();
}

static atomic_bool is_done;

static void *do_nothing(void *unused)
{
    return unused;
}

/* One thread's descriptor must survive the events that new threads open. */
static void *duplicate_or_create(void *index)
{
    if (index) {
        for (int i = 0; i < 100; i++)
            run_threads(1, do_nothing);
        is_done = true;
    }
    while (!is_done) {
        CHECK(dup2(STDOUT_FILENO, 3) == 3);
        sched_yield();
        CHECK(fcntl(3, F_GETFD) == 0 && close(3) == 0);
    }
    return NULL;
}

static void duplicates_while_threads_start(void)
{
    work();
    run_threads(2, duplicate_or_create);
}

static void counts_threads(void)
{
    work();
    int entries = 0;
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    while (readdir(tasks))
        entries++;
    closedir(tasks);
    SHOW(entries);
#if __GLIBC_PREREQ(2, 32)
    SHOW(__libc_single_threaded);
#endif
}

static void *allocate_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    work();
    is_done = true;
    pthread_testcancel();
    abort();
    return unused;
}

static void cancels_allocating_thread(void)
{
    run_threads(1, allocate_while_cancelled);
    SHOW(is_done);
}

static void probes_all(void)
{
    work();
    for (int fd = 3; fd < 1024; fd++) {
        if (fcntl(fd, F_GETFD) >= 0 || dup(fd) >= 0)
            SHOW(fd);
    }
}

static void *close_until_cancelled(void *unused)
{
    while (close(-1) != 0) {
    }
    return unused;
}

static void cancels_closing_threads(void)
{
    for (int i = 0; i < 40; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, close_until_cancelled, NULL) == 0);
        usleep(1000);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    }
    work();
}

SCENARIOS(SCENARIO(probes_all), SCENARIO(cancels_closing_threads), SCENARIO(opens_lowest),
          SCENARIO(closes_all), SCENARIO(duplicates_over_all), SCENARIO(duplicates_past_libc),
          SCENARIO(has_few_descriptors), SCENARIO(duplicates_while_threads_start),
          SCENARIO(counts_threads), SCENARIO(cancels_allocating_thread))
