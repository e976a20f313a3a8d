/* The start and the end of programs and of threads. It is linked with early.c. */
#include <signal.h>
#include <threads.h>

#include "scenario.h"

int early_threads(void);

static void starts_early(void)
{
    SHOW(early_threads());
    work();
}

static pthread_key_t key;

static void free_and_rearm(void *block)
{
    free(block);
    pthread_setspecific(key, malloc(1 << 20));
}

static void *leave_block_behind(void *unused)
{
    pthread_setspecific(key, malloc(1 << 20));
    (void)strerror(-1);
    return unused;
}

static void frees_in_destructors(void)
{
    CHECK(pthread_key_create(&key, free_and_rearm) == 0);
    for (int i = 0; i < 5; i++)
        run_threads(4, leave_block_behind);
    CHECK(atexit(work) == 0);
}

static void *work_and_say_so(void *unused)
{
    work();
    puts("worked");
    return unused;
}

static void exits_main_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work_and_say_so, NULL) == 0);
    pthread_exit(NULL);
}

static int work_and_return(void *argument)
{
    work();
    return *(int *)argument;
}

static void uses_c11_threads(void)
{
    thrd_t thread;
    int wanted = -5;
    int result = 0;
    CHECK(thrd_create(&thread, work_and_return, &wanted) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success);
    SHOW(result);
}

static void work_and_exit(union sigval unused)
{
    (void)unused;
    work();
    exit(3);
}

/* libc starts this thread by itself, with all signals blocked. */
static void uses_timer_thread(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = work_and_exit};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    for (;;)
        pause();
}

static void *allocate_for_ever(void *index)
{
    if (!index) {
        work();
        exit(0);
    }
    for (;;) {
        void *block = malloc(200000);
        KEEP(block);
        free(block);
    }
}

static void exits_while_threads_allocate(void)
{
    run_threads(3, allocate_for_ever);
}

static void is_killed(void)
{
    work();
    raise(SIGKILL);
}

static void crashes(void)
{
    int *volatile nowhere = (int *)sizeof(int);
    work();
    *nowhere = 1;
}

static void aborts(void)
{
    work();
    abort();
}

static void exits_at_once(void)
{
    work();
    _exit(5);
}

static void exits_quickly(void)
{
    work();
    quick_exit(6);
}

SCENARIOS(SCENARIO(starts_early), SCENARIO(frees_in_destructors), SCENARIO(exits_main_thread),
          SCENARIO(uses_c11_threads), SCENARIO(uses_timer_thread),
          SCENARIO(exits_while_threads_allocate), SCENARIO(is_killed), SCENARIO(crashes),
          SCENARIO(aborts), SCENARIO(exits_at_once), SCENARIO(exits_quickly))
