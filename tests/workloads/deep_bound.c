/*
 * With -DPLUGIN, a plugin; with -DWRAPPER, a library that wraps functions as preloaded tools do.
 * Otherwise the host, which loads the plugin that it is given with RTLD_DEEPBIND.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "workload.h"

#if defined(PLUGIN)

static pthread_t worker;

static NOINLINE void *plugin_worker(void *unused)
{
    SPIN_MS(200);
    return unused;
}

__attribute__((constructor)) static void plugin_starts(void)
{
    KEEP(malloc(7000));
    CHECK(pthread_create(&worker, NULL, plugin_worker, NULL) == 0);
}

void plugin_frees(void *block);
void plugin_frees(void *block)
{
    /* Past the hooks, this would let the next sample kill the process. */
    signal(SIGPROF, SIG_DFL);
    free(block);
}

void plugin_keeps(void);
void plugin_keeps(void)
{
    KEEP(malloc(300000));
    KEEP(mmap64(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pthread_join(worker, NULL);
}

#elif defined(WRAPPER)

/* Each looks its function up late, and one under another name. */
int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument)
{
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    return next(handle, attributes, routine, argument);
}

void *mmap(void *hint, size_t length, int protection, int flags, int fd, off_t offset)
{
    __typeof__(mmap) *next = dlsym(RTLD_NEXT, "mmap64");
    return next(hint, length, protection, flags, fd, offset);
}

#else

static NOINLINE void *host_makes(void *unused)
{
    void *block = malloc(200000);
    KEEP(unused);
    return block;
}

int main(int count, char **arguments)
{
    void *plugin = dlopen(arguments[1], RTLD_LAZY | RTLD_DEEPBIND), *block;
    CHECK(count == 2 && plugin);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, host_makes, NULL) == 0);
    pthread_join(thread, &block);
    CHECK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    ((void (*)(void *))dlsym(plugin, "plugin_frees"))(block);
    ((void (*)(void))dlsym(plugin, "plugin_keeps"))();
}

#endif
