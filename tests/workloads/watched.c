/* Programs to watch: `busy` and `hung` run until stdin closes; `titles` and `steps` end at once. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profinj.h"
#include "workload.h"

static void *volatile block;

__attribute__((noinline)) static void spin(int64_t ms)
{
    for (int64_t end = thread_cpu_ns() + ms * 1000000; thread_cpu_ns() < end;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

__attribute__((noinline)) static void allocate(void)
{
    free(block);
    block = malloc(8 << 20);
}

static void *serve(void *unused)
{
    for (;;) {
        allocate();
        spin(20); /* the call of spin */
        usleep(80000);
    }
    return unused;
}

static void *deadlock(void *mutex)
{
    pthread_mutex_lock(mutex); /* the stuck line */
    return NULL;
}

static void run_titled(char *area, const char *title, int64_t ms)
{
    if (fork() == 0) {
        strcpy(area, title); /* the test passes a long argument for room */
        spin(ms);
        exit(0);
    }
    wait(NULL);
}

static void steps(void)
{
    PROFINJ_BEGIN("outer");
    PROFINJ_BEGIN("compute");
    spin(200);
    PROFINJ_END("compute");
    PROFINJ_BEGIN("rest");
    usleep(400000);
    PROFINJ_END("rest");
    PROFINJ_END("outer");
}

int main(int count, char **words)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (count < 2)
        return 2;
    if (strcmp(words[1], "titles") == 0) {
        run_titled(words[0], "db: app shop 10.0.0.1(4001) idle", 60);
        run_titled(words[0], "db: app shop [local] SELECT", 60);
        run_titled(words[0], "db: writer\033[31m", 0);
        *strrchr(words[0], '/') = '\0'; /* as dirname() does */
        return 0;
    }
    if (strcmp(words[1], "steps") == 0) {
        steps();
        return 0;
    }
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, strcmp(words[1], "hung") == 0 ? deadlock : serve, &mutex);
    puts("ready");
    fflush(stdout);
    for (int key; (key = getchar()) != EOF;) {
        if (key == 'f' && fork() == 0) {
            strcpy(words[0], "db: late");
            spin(50);
            _exit(getchar() != EOF);
        }
    }
    return 0;
}
