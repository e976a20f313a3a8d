/* Programs that handle, block, ignore and wait for signals. */
#include <fcntl.h>
#include <fenv.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "scenario.h"

static volatile sig_atomic_t received[NSIG];

static void count_signal(int number)
{
    received[number]++;
}

static bool may_catch(int number)
{
    return number != SIGKILL && number != SIGSTOP && (number < 32 || number >= SIGRTMIN);
}

static void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigfillset(&action.sa_mask);
    CHECK(sigaction(number, &action, NULL) == 0);
}

static unsigned long bits_of(const sigset_t *set)
{
    unsigned long bits = 0;
    for (int number = 1; number <= 64; number++)
        bits |= (unsigned long)(sigismember(set, number) == 1) << (number - 1);
    return bits;
}

static void show_mask(void)
{
    sigset_t mask;
    sigset_t pending;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigpending(&pending) == 0);
    printf("mask %lx pending %lx\n", bits_of(&mask), bits_of(&pending));
}

static void show_actions(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            printf("%d: %d %d %d flags %x mask %lx, received %d\n", number,
                   action.sa_handler == SIG_DFL, action.sa_handler == SIG_IGN,
                   action.sa_handler == count_signal, (unsigned)action.sa_flags,
                   bits_of(&action.sa_mask), (int)received[number]);
    }
}

static sigset_t block_all(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    return all;
}

static void handles_every_signal(void)
{
    show_actions();
    for (int number = 1; number < NSIG; number++) {
        if (may_catch(number))
            handle(number, count_signal, number % 2 ? SA_ONSTACK : SA_RESTART);
    }
    work();
    for (int number = 1; number < NSIG; number++) {
        if (may_catch(number))
            CHECK(raise(number) == 0 && kill(getpid(), number) == 0);
    }
    show_actions();
}

static void set_every_signal(sighandler_t handler)
{
    for (int number = 1; number < NSIG; number++)
        SHOW(signal(number, handler) == SIG_DFL);
    work();
    show_actions();
}

static void resets_every_signal(void)
{
    set_every_signal(SIG_DFL);
}

static void ignores_every_signal(void)
{
    set_every_signal(SIG_IGN);
    CHECK(raise(SIGPROF) == 0 && raise(SIGSTKFLT) == 0);
}

static void discards_by_ignoring(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(raise(SIGPROF) == 0 && kill(getpid(), SIGPROF) == 0 && raise(SIGSTKFLT) == 0);
    set_every_signal(SIG_IGN);
    set_every_signal(SIG_DFL);
    CHECK(sigprocmask(SIG_UNBLOCK, &all, NULL) == 0);
}

static void handles_once(void)
{
    handle(SIGPROF, count_signal, (int)SA_RESETHAND);
    work();
    CHECK(raise(SIGPROF) == 0);
    show_actions();
    raise(SIGPROF);
    puts("not reached");
}

/* Each of its signals stands for 10 ms, and none of the profiler's may be among them. */
static void uses_interval_timer(void)
{
    handle(SIGPROF, count_signal, SA_RESTART);
    struct itimerval timer = {{0, 10000}, {0, 10000}};
    CHECK(setitimer(ITIMER_PROF, &timer, NULL) == 0);
    while (received[SIGPROF] < 5)
        work();
    const clockid_t ticked_process_clock = -8;
    SHOW(received[SIGPROF] <= clock_ns(ticked_process_clock) / 10000000 + 1);
}

static void *work_and_show_mask(void *unused)
{
    work();
    show_mask();
    return unused;
}

static void blocks_every_signal(void)
{
    sigset_t all = block_all();
    work_and_show_mask(NULL);
    run_threads(1, work_and_show_mask);
    handle(SIGPROF, count_signal, 0);
    handle(SIGSTKFLT, count_signal, 0);
    CHECK(raise(SIGPROF) == 0 && kill(getpid(), SIGSTKFLT) == 0);
    show_mask();
    SHOW(received[SIGPROF] + received[SIGSTKFLT]);
    CHECK(sigprocmask(SIG_UNBLOCK, &all, NULL) == 0);
    SHOW(received[SIGPROF] + received[SIGSTKFLT]);
    show_mask();
}

static void blocks_each_signal_alone(void)
{
    static sigjmp_buf open_mask;
    for (int number = 1; number < 32; number++) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        CHECK(sigprocmask(SIG_SETMASK, &one, NULL) == 0);
        show_mask();
    }
    if (!sigsetjmp(open_mask, 1)) {
        block_all();
        work();
        siglongjmp(open_mask, 1);
    }
    show_mask();
}

static void waits_with_sigwait(void)
{
    sigset_t all = block_all();
    const struct timespec no_time = {0};
    int stray = 0;
    FOR_CPU_MS(40)
    stray += sigtimedwait(&all, NULL, &no_time) > 0;
    work();
    SHOW(stray);
    const int numbers[] = {SIGPROF, SIGSTKFLT, SIGUSR1};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        int number = 0;
        CHECK(kill(getpid(), numbers[i]) == 0 && sigwait(&all, &number) == 0);
        SHOW(number);
    }
    work();
    SHOW(sigtimedwait(&all, NULL, &no_time));
}

static void waits_with_signalfd(void)
{
    sigset_t all = block_all();
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    struct signalfd_siginfo info;
    int stray = 0;
    FOR_CPU_MS(40)
    stray += read(fd, &info, sizeof(info)) > 0;
    work();
    SHOW(stray);
    CHECK(kill(getpid(), SIGPROF) == 0);
    SHOW(read(fd, &info, sizeof(info)));
    SHOW(info.ssi_signo);
    SHOW(read(fd, &info, sizeof(info)));
}

/* The call must not return before the handler of the signal that ended it has run. */
static void waits_with_sigsuspend(void)
{
    sigset_t none;
    sigemptyset(&none);
    handle(SIGUSR1, count_signal, 0);
    block_all();
    int early = 0;
    FOR_CPU_MS(80)
    {
        received[SIGUSR1] = 0;
        CHECK(kill(getpid(), SIGUSR1) == 0);
        sigsuspend(&none);
        early += !received[SIGUSR1];
    }
    work();
    SHOW(early);
}

static void work_in_signal(int number)
{
    (void)number;
    work();
}

static void works_in_handler(void)
{
    handle(SIGUSR1, work_in_signal, 0);
    CHECK(raise(SIGUSR1) == 0);
}

static void is_never_interrupted(void)
{
    static char buffer[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    int interrupted = 0;
    for (int i = 0; i < 400; i++) {
        SPIN_MS(0.1);
        interrupted += nanosleep(&(struct timespec){0, 1000}, NULL) != 0;
        interrupted += poll(NULL, 0, 0) != 0;
        interrupted += read(zero, buffer, sizeof(buffer)) != sizeof(buffer);
    }
    work();
    SHOW(interrupted);
}

static void keeps_errno(void)
{
    int changed = 0;
    FOR_CPU_MS(60)
    {
        errno = EDOM;
        for (size_t size = 1; size < 1 << 22; size *= 4) {
            void *block = malloc(size);
            KEEP(block);
            free(block);
        }
        changed += errno != EDOM;
    }
    work();
    SHOW(changed);
}

static void keeps_float_flags(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 100000; i++) {
        void *block = malloc(1000);
        KEEP(block);
        free(block);
    }
    SHOW(fetestexcept(FE_ALL_EXCEPT));
    work();
}

SCENARIOS(SCENARIO(handles_every_signal), SCENARIO(resets_every_signal),
          SCENARIO(ignores_every_signal), SCENARIO(discards_by_ignoring), SCENARIO(handles_once),
          SCENARIO(uses_interval_timer), SCENARIO(blocks_every_signal),
          SCENARIO(blocks_each_signal_alone), SCENARIO(waits_with_sigwait),
          SCENARIO(waits_with_signalfd), SCENARIO(waits_with_sigsuspend),
          SCENARIO(works_in_handler), SCENARIO(is_never_interrupted), SCENARIO(keeps_errno),
          SCENARIO(keeps_float_flags))
