/* called [threads|fork|pause]: calls functions a known number of times. */
#include <profinj.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static volatile int sink;

#define DEFINE(name)                \
    static NOINLINE void name(void) \
    {                               \
        sink = __LINE__;            \
    }
DEFINE(often)
DEFINE(never)
DEFINE(third)
DEFINE(fourth)
DEFINE(fifth)

static NOINLINE void costly(void)
{
    SPIN_MS(20);
}

static void *call_often(void *count)
{
    for (uintptr_t i = 0; i < (uintptr_t)count; i++)
        often();
    return NULL;
}

static void *call_and_stay(void *barrier)
{
    call_often((void *)345);
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

static void on_threads(void)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t ids[5];
    CHECK(pthread_create(&ids[4], NULL, call_and_stay, &barrier) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&ids[i], NULL, call_often, (void *)3000) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(ids[i], NULL);
    pthread_barrier_wait(&barrier);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    if (argc > 2)
        never();
    if (strcmp(how, "threads") == 0) {
        on_threads();
    } else if (strcmp(how, "fork") == 0) {
        call_often((void *)345);
        pid_t child = fork();
        call_often((void *)6000);
        CHECK(!child || wait(NULL) == child);
    } else if (strcmp(how, "pause") == 0) {
        call_often((void *)12000);
        profinj_pause();
        call_often((void *)500);
        profinj_resume();
        call_often((void *)345);
    } else {
        call_often((void *)12345);
        for (int i = 0; i < 5; i++) {
            third();
            fourth();
            fifth();
            costly();
            KEEP(getppid());
        }
    }
    return 0;
}
