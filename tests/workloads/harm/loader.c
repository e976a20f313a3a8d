/* A C program that loads plugins, from the directory `plugins` beside it. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include "scenario.h"

static long call_and_close(void *plugin, const char *symbol)
{
    CHECK(plugin);
    long (*function)(void) = (long (*)(void))dlsym(plugin, symbol);
    CHECK(function);
    long result = function();
    CHECK(dlclose(plugin) == 0);
    return result;
}

static long call_plugin(const char *name, int flags, const char *symbol)
{
    return call_and_close(dlopen(name, RTLD_NOW | flags), symbol);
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

static void *load_in_namespace(void *index)
{
    for (int i = 0; i < 40; i++) {
        void *plugin = dlmopen(index ? LM_ID_BASE : LM_ID_NEWLM, "libone.so", RTLD_NOW);
        CHECK(call_and_close(plugin, "plugin_allocate") == 1);
    }
    return NULL;
}

static void loads_in_namespaces(void)
{
    run_threads(3, load_in_namespace);
    work();
}

/* Functions that the library hooks, and that some supported glibc lacks. */
#define FOR_EACH_NEW_FUNCTION(DO) \
    DO(close_range)               \
    DO(closefrom) DO(_Fork) DO(execveat) DO(epoll_pwait2) DO(pidfd_spawn) DO(pidfd_spawnp)
#define DECLARE_WEAK(name) extern void weak_##name(void) __asm__(#name) __attribute__((weak));
#define PROBE(name) \
    printf(#name " %d %d\n", weak_##name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL);
FOR_EACH_NEW_FUNCTION(DECLARE_WEAK)

static void probes_for_functions(void)
{
    FOR_EACH_NEW_FUNCTION(PROBE)
    work();
}

static void binds_deeply(void)
{
    SHOW(call_plugin("libone.so", RTLD_DEEPBIND, "plugin_allocate"));
    work();
}

static int show_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    /* A library that was built against an old glibc needs the last two. */
    const char *name = module->dlpi_name;
    if (!strstr(name, "libprofinj") && !strstr(name, "libpthread") && !strstr(name, "libdl") &&
        !strstr(name, "librt"))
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
          SCENARIO(brings_own_libraries), SCENARIO(hosts_exceptions), SCENARIO(loads_in_namespaces),
          SCENARIO(probes_for_functions))
