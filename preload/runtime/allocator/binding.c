#include "preload/runtime/allocator/binding.h"

#include <string.h>

#include "preload/dump/message.h"
#include "preload/dump/modules.h"
#include "preload/runtime/allocator/extensions.h"
#include "preload/sources/heap/heap.h"
#include "preload/sys/next.h"
#include "preload/sys/redirect.h"

/* The allocator that is being bound. */
static struct {
    const struct link_map *map;
    struct address_range range;
    struct redirect_exports exports;
} allocator;

static void install_extension(const char *name, void *hook, void **next)
{
    void *function = next_find_in(allocator.map, name);
    if (function && function == next_find_first(name)) {
        *next = function;
        redirect_export(&allocator.exports, name, hook);
    }
}

static int install_extensions(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (module->dlpi_addr != allocator.map->l_addr)
        return false;
    if (redirect_open(module, &allocator.exports)) {
        extensions_for_each(install_extension);
        redirect_close(&allocator.exports);
    } else {
        message_say("the system forbids changing the symbol table of %s, so blocks that its own "
                    "functions free will look like leaks",
                    module->dlpi_name);
    }
    return true;
}

/* A reference that is not bound yet will find the hook by itself. */
static void *choose_for_program(const char *name, void *bound)
{
    bool is_allocators = address_range_holds(allocator.range, (uintptr_t)bound) &&
                         bound == next_find_in(allocator.map, name);
    return is_allocators ? elf_dynamic_find(&allocator.exports.dynamic, name) : bound;
}

/* realloc and free keep their hooks, which must see the end of every block. */
static bool only_allocates(const char *name)
{
    static const char names[][16] = {"malloc", "calloc",  "aligned_alloc", "memalign",
                                     "valloc", "pvalloc", "posix_memalign"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return strncmp(name, "_Znwm", 5) == 0 || strncmp(name, "_Znam", 5) == 0;
}

static void *choose_for_allocator(const char *name, void *bound)
{
    void *function = next_find_in(allocator.map, name);
    if (function != elf_dynamic_find(&allocator.exports.dynamic, name))
        return function;
    bool is_hooked = only_allocates(name) && modules_is_own_code((uintptr_t)next_find_first(name));
    return is_hooked && next_find(name) ? next_find(name) : bound;
}

static int bind_imports(struct dl_phdr_info *module, size_t size, void *libc)
{
    (void)size;
    struct elf_dynamic dynamic = redirect_dynamic_of(module);
    bool is_allocator = module->dlpi_addr != ((const struct link_map *)libc)->l_addr &&
                        elf_dynamic_search(&dynamic, "malloc");
    if (!modules_is_own_code((uintptr_t)dynamic.symbols))
        redirect_imports(module, is_allocator ? choose_for_allocator : choose_for_program);
    return false;
}

void allocator_bind(void)
{
    const struct link_map *map = next_module("malloc");
    if (!map || next_find_in(map, "__libc_start_main") || !heap_hooks_come_first())
        return;
    /* The first may only wrap the allocator, which then follows it. */
    const struct link_map *libc = next_module("__libc_start_main");
    for (; libc && map && map != libc; map = map->l_next) {
        allocator.map = map;
        allocator.range = modules_range_of(next_find_in(map, "malloc"));
        if (allocator.range.end && dl_iterate_phdr(install_extensions, NULL))
            dl_iterate_phdr(bind_imports, (void *)libc);
    }
}
