/*
 * The loader's list begins with the modules that the program started with, in symbol lookup order.
 * They are never unloaded, and libc is among them, so the search is safe without the loader's lock.
 */
#include "preload/sys/next.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/sys/elf.h"
#include "preload/sys/loader.h"

enum {
    MAX_REDIRECTED = 512
};

/* The functions whose symbols now point to hooks. */
static struct {
    const Elf64_Sym *symbol;
    void *function;
} redirected[MAX_REDIRECTED];
static _Atomic size_t redirected_count;

bool next_keep_definition(const Elf64_Sym *symbol, void *function)
{
    size_t index = redirected_count;
    if (index == MAX_REDIRECTED)
        return false;
    redirected[index].symbol = symbol;
    redirected[index].function = function;
    redirected_count = index + 1;
    return true;
}

static void *find_definition(const struct elf_dynamic *dynamic, const char *name)
{
    void *address = elf_dynamic_find(dynamic, name);
    /* Acquire: a definition is kept before its symbol changes, so the symbol is read first. */
    atomic_thread_fence(memory_order_acquire);
    size_t count = address ? redirected_count : 0;
    const Elf64_Sym *symbol = count ? &dynamic->symbols[elf_dynamic_search(dynamic, name)] : NULL;
    for (size_t i = 0; i < count; i++)
        if (redirected[i].symbol == symbol)
            return redirected[i].function;
    return address;
}

static void *find_between(const struct link_map *map, const struct link_map *end, const char *name)
{
    for (; map && map != end; map = map->l_next) {
        struct elf_dynamic dynamic = elf_dynamic_read(map->l_addr, map->l_ld);
        void *address = find_definition(&dynamic, name);
        if (address)
            return address;
    }
    return NULL;
}

void *next_find(const char *name)
{
    const struct link_map *own = loader_own_map();
    void *function = own ? find_between(own->l_next, NULL, name) : NULL;
    if (function)
        return function;
    /* The library was loaded after libc, by dlopen, and a hook was called by name. */
    bool is_preloaded = own && find_between(own->l_next, NULL, "__libc_start_main");
    return is_preloaded ? NULL : find_between(_r_debug.r_map, own, name);
}

void *next_find_in(const struct link_map *map, const char *name)
{
    return find_between(map, map->l_next, name);
}

void *next_find_first(const char *name)
{
    return find_between(_r_debug.r_map, NULL, name);
}

const struct link_map *next_module(const char *name)
{
    const struct link_map *map = loader_own_map();
    map = map ? map->l_next : NULL;
    while (map && !next_find_in(map, name))
        map = map->l_next;
    return map;
}

static bool find_libc(struct loaded_module *libc)
{
    return loader_find_module((uintptr_t)gnu_get_libc_version(), libc);
}

void next_adjust_exports(const char *const withdrawn[], size_t withdrawn_count)
{
    const struct link_map *own = loader_own_map();
    struct loaded_module libc;
    if (!own || !find_libc(&libc))
        return;
    struct elf_dynamic dynamic = elf_dynamic_read(own->l_addr, own->l_ld);
    ElfW(Sym) *symbols = (ElfW(Sym) *)dynamic.symbols;
    ElfW(Half) *versions = (ElfW(Half) *)dynamic.versions;
    uint32_t count = elf_dynamic_symbol_count(&dynamic);

    /* These pages hold no code. */
    uintptr_t start = page_round_down(MIN((uintptr_t)symbols, (uintptr_t)versions));
    size_t size = MAX((uintptr_t)(symbols + count), (uintptr_t)(versions + count)) - start;
    if (!symbols || !versions || SYSCALL(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) < 0)
        return;
    for (uint32_t i = 1; i < count; i++) {
        if (versions[i] & ELF_VERSION_HIDDEN &&
            next_find_in(libc.map, dynamic.names + symbols[i].st_name))
            versions[i] &= ~ELF_VERSION_HIDDEN;
    }
    /* The loader passes over a symbol whose value is 0, as that of index 0 is already. */
    for (size_t i = 0; i < withdrawn_count; i++)
        symbols[elf_dynamic_search(&dynamic, withdrawn[i])].st_value = 0;
    SYSCALL(SYS_mprotect, start, size, PROT_READ);
}

static void rebind(void **slot, void *function)
{
    uintptr_t page = page_round_down((uintptr_t)slot);
    if (!function || SYSCALL(SYS_mprotect, page, page_size(), PROT_READ | PROT_WRITE) < 0)
        return;
    *slot = function;
    SYSCALL(SYS_mprotect, page, page_size(), PROT_READ);
}

void next_bind_string_functions(void)
{
    const struct link_map *own = loader_own_map();
    struct loaded_module libc;
    if (!own || !find_libc(&libc))
        return;
    struct elf_dynamic dynamic = elf_dynamic_read(own->l_addr, own->l_ld);
    for (size_t i = 0; i < dynamic.relocation_count; i++) {
        const ElfW(Rela) *relocation = &dynamic.relocations[i];
        const char *name = elf_relocation_name(&dynamic, relocation);
        if (arch_relocation_kind(ELF64_R_TYPE(relocation->r_info)) != RELOCATION_GOT ||
            (strncmp(name, "mem", 3) != 0 && strncmp(name, "str", 3) != 0))
            continue;
        void **slot = (void **)(own->l_addr + relocation->r_offset);
        if (!address_range_holds(libc.range, (uintptr_t)*slot))
            rebind(slot, next_find_in(libc.map, name));
    }
}
