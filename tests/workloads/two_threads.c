/* Allocates under a known chain of calls in the main thread, in another, and in a forked child. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile block;

__attribute__((noinline)) static void inner(void)
{
    block = malloc(1000);
}

__attribute__((noinline)) static void outer(void)
{
    inner();
    free(block);
    block = NULL;
}

__attribute__((noinline)) static void *worker(void *argument)
{
    outer();
    return argument;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    pid_t child = fork();
    outer();
    return child > 0 && wait(NULL) != child;
}
