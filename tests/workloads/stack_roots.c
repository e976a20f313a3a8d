/* Works wherever a stack can begin: in a constructor, a handler, a context and a thread. */
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include "workload.h"

#ifdef AS_LIBRARY
__attribute__((constructor)) static void in_library_constructor(void)
{
    KEEP(malloc(100));
}
#else
static void in_handler(int signal)
{
    KEEP(signal);
    SPIN_MS(60);
}

static void in_context(void)
{
    SPIN_MS(60);
}

static void *in_thread(void *unused)
{
    SPIN_MS(60);
    return unused;
}

static NOINLINE void in_vdso(void)
{
    FOR_CPU_MS(60)
    for (int i = 0; i < 10000; i++)
        KEEP(clock_ns(CLOCK_MONOTONIC));
}

__attribute__((destructor)) static void in_destructor(void)
{
    SPIN_MS(60);
}

int main(void)
{
    static char stack[1 << 16];
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);

    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    there.uc_link = &here;
    makecontext(&there, in_context, 0);
    swapcontext(&here, &there);

    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    in_vdso();
    return 0;
}
#endif
