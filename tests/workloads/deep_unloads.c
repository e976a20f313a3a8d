/*
 * deep_unloads LIBRARY: at the bottom of a recursion, loads, calls and unloads a library again and
 * again. With -DAS_LIBRARY it is that library.
 */
#include <dlfcn.h>

#include "workload.h"

#ifdef AS_LIBRARY

void plugin_run(void);

void plugin_run(void)
{
    for (int i = 0; i < 10; i++)
        SPIN_BRIEFLY();
}

#else

static NOINLINE void use_library(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW);
    CHECK(handle);
    void (*run)(void) = dlsym(handle, "plugin_run");
    run();
    CHECK(dlclose(handle) == 0);
}

static NOINLINE void descend(int levels, const char *path)
{
    if (levels)
        descend(levels - 1, path);
    for (int i = 0; !levels && i < 1000; i++)
        use_library(path);
    KEEP(levels);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    descend(50000, arguments[1]);
    return 0;
}

#endif
