/* A library whose constructor runs before the profiler's, and whose destructor after it. */
#include <dlfcn.h>

#include "scenario.h"

static void *block;
static int threads_run;

static void *count_thread(void *unused)
{
    threads_run++;
    return unused;
}

__attribute__((constructor)) static void begin_early(void)
{
    /* A lookup that fails allocates its message. */
    CHECK(!dlsym(RTLD_DEFAULT, "no such symbol"));
    block = malloc(3000000);
    CHECK(dlerror());
    run_threads(1, count_thread);
}

__attribute__((destructor)) static void end_late(void)
{
    free(block);
}

int early_threads(void);
int early_threads(void)
{
    return threads_run;
}
