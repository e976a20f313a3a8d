/* A C program that loads plugins, from the directory `plugins` beside it. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include "scenario.h"

static long call_plugin(const char *name, int flags, const char *symbol)
{
    void *plugin = dlopen(name, RTLD_NOW | flags);
    CHECK(plugin);
    long (*function)(void) = (long (*)(void))dlsym(plugin, symbol);
    CHECK(function);
    long result = function();
    CHECK(dlclose(plugin) == 0);
    return result;
}

static int allocate_in_callback(struct dl_phdr_info *module, size_t size, void *unused)
{
    void *block = malloc(size * 1000);
    KEEP(block);
    free(block);
    return module == unused;
}

static void *use_loader(void *index)
{
    void *frames[32];
    FOR_CPU_MS(50)
    {
        if ((intptr_t)index < 2)
            CHECK(call_plugin(index ? "libone.so" : "libtwo.so", 0, "plugin_allocate") == 1);
        else if ((intptr_t)index == 2)
            dl_iterate_phdr(allocate_in_callback, NULL);
        else
            CHECK(backtrace(frames, COUNT_OF(frames)) > 1);
    }
    return NULL;
}

static void loads_in_threads(void)
{
    run_threads(4, use_loader);
    work();
}

static void *load_and_unload(void *index)
{
    static const char *const names[] = {"libone.so", "libtwo.so", "liblzma.so.5", "libunwind.so.8"};
    for (int i = 0; i < 100; i++)
        CHECK(call_plugin(names[(intptr_t)index], 0, "plugin_allocate") == 1);
    return NULL;
}

static void unloads_in_threads(void)
{
    work();
    run_threads(4, load_and_unload);
}

static void binds_deeply(void)
{
    SHOW(call_plugin("libone.so", RTLD_DEEPBIND, "plugin_allocate"));
    work();
}

static int show_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    if (!strstr(module->dlpi_name, "libprofinj"))
        puts(module->dlpi_name);
    return unused != NULL;
}

static void brings_own_libraries(void)
{
    work();
    SHOW(call_plugin("liblzma.so.5", 0, "plugin_allocate"));
    SHOW(call_plugin("libunwind.so.8", 0, "plugin_allocate"));
    dl_iterate_phdr(show_module, NULL);
    SHOW(dlerror() != NULL);
}

static void hosts_exceptions(void)
{
    SHOW(dlsym(RTLD_DEFAULT, "_Znwm") != NULL);
    SHOW(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException") != NULL);
    SHOW(call_plugin("libthrowing.so", 0, "plugin_throw"));
    work();
}

SCENARIOS(SCENARIO(loads_in_threads), SCENARIO(unloads_in_threads), SCENARIO(binds_deeply),
          SCENARIO(brings_own_libraries), SCENARIO(hosts_exceptions))
