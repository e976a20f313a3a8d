/* A server's shape, to be built without unwind tables: neither main nor its loop ever returns. */
#include "workload.h"

static NOINLINE void handle(int request)
{
    char buffer[200];
    void *block = malloc(request + 1);
    KEEP(buffer);
    KEEP(block);
    for (int i = 0; i < 30; i++)
        SPIN_BRIEFLY();
    free(block);
    KEEP(0);
}

static NOINLINE __attribute__((noreturn)) void serve(int requests)
{
    for (int request = 0;; request++) {
        handle(request);
        if (request == requests)
            exit(0);
    }
}

int main(void)
{
    serve(250);
}
