/*
 * Linked with the library's stand-in for _dl_find_object. Threads load and unload the plugins that
 * are named as arguments, and compare what it finds with what the loader says.
 */
#include <dlfcn.h>

#include "preload/sys/link_maps.h"
#undef NOINLINE
#undef COUNT_OF
#include "scenario.h"

static void check_module(void *handle, const char *symbol)
{
    struct link_map *map;
    struct address_range range;
    struct memory_reader reader;
    Dl_info truth;
    void *code = dlsym(handle, symbol);
    CHECK(dladdr1(code, &truth, (void **)&map, RTLD_DL_LINKMAP));
    CHECK(link_maps_find((uintptr_t)code, &range) == map);
    CHECK(range.start == (uintptr_t)truth.dli_fbase);
    memory_reader_init(&reader);
    CHECK(link_maps_segment(&reader, map, PT_DYNAMIC) == (uintptr_t)map->l_ld);
    CHECK(!link_maps_find((uintptr_t)&range, &range));
}

static void *load_and_find(void *index)
{
    const char *path = arguments[1 + (intptr_t)index];
    for (int i = 0; i < 200; i++) {
        void *plugin = dlmopen(index ? LM_ID_BASE : LM_ID_NEWLM, path, RTLD_NOW);
        CHECK(plugin);
        check_module(plugin, "plugin_allocate");
        check_module(plugin, "getppid");
        CHECK(dlclose(plugin) == 0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct address_range range;
    arguments = argv;
    CHECK(link_maps_find((uintptr_t)main, &range) == _r_debug.r_map);

    void *plugin = dlopen(argv[1], RTLD_NOW);
    uintptr_t code = (uintptr_t)dlsym(plugin, "plugin_allocate");
    CHECK(link_maps_find(code, &range) && dlclose(plugin) == 0 && !link_maps_find(code, &range));

    run_threads(argc - 1, load_and_find);
    return 0;
}
