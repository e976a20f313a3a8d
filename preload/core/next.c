/*
 * The loader's list begins with the objects of the program's start, in the order in which symbols
 * are looked up. They are never unloaded, and libc is among them, so the search is safe without the
 * loader's lock.
 */
#include "preload/core/next.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/core/machine_x86_64.h"
#include "preload/core/memory.h"

#include "preload/core/compiler.h"

enum {
    VERSION_HIDDEN = 0x8000
};

struct symbol_tables {
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash;
    const uint32_t *classic_hash;
    const ElfW(Rela) * relocations;
    size_t relocation_count;
};

static struct symbol_tables tables_of(const struct link_map *map)
{
    struct symbol_tables tables = {0};
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these in place, unless they are read-only, as in the vDSO. */
        uintptr_t address = entry->d_un.d_ptr;
        const void *table = (const void *)(address < map->l_addr ? address + map->l_addr : address);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = table;
        else if (entry->d_tag == DT_VERSYM)
            tables.versions = table;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = table;
        else if (entry->d_tag == DT_HASH)
            tables.classic_hash = table;
        else if (entry->d_tag == DT_RELA)
            tables.relocations = table;
        else if (entry->d_tag == DT_RELASZ)
            tables.relocation_count = entry->d_un.d_val / sizeof(*tables.relocations);
    }
    return tables;
}

static bool defines(const struct symbol_tables *tables, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && symbol->st_value != 0 &&
           !(tables->versions && tables->versions[index] & VERSION_HIDDEN) &&
           strcmp(tables->names + symbol->st_name, name) == 0;
}

static uint32_t search_gnu_hash(const struct symbol_tables *tables, const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;

    const uint32_t *header = tables->gnu_hash;
    uint32_t bucket_count = header[0];
    uint32_t first_hashed = header[1];
    const uint32_t *buckets = header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    const uint32_t *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = chain[index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(tables, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t search(const struct symbol_tables *tables, const char *name)
{
    if (!tables->symbols || !tables->names)
        return 0;
    if (tables->gnu_hash)
        return search_gnu_hash(tables, name);
    uint32_t count = tables->classic_hash ? tables->classic_hash[1] : 0;
    for (uint32_t index = 1; index < count; index++) {
        if (defines(tables, index, name))
            return index;
    }
    return 0;
}

static void *find_between(const struct link_map *map, const struct link_map *end, const char *name)
{
    for (; map && map != end; map = map->l_next) {
        struct symbol_tables tables = tables_of(map);
        uint32_t index = search(&tables, name);
        if (!index || !tables.symbols)
            continue;
        const ElfW(Sym) *symbol = &tables.symbols[index];
        void *address = (void *)(map->l_addr + symbol->st_value);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
            return ((void *(*)(void))address)();
        return address;
    }
    return NULL;
}

static const struct link_map *own_map(void)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

void *next_find(const char *name)
{
    const struct link_map *own = own_map();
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

ElfW(Sym) * next_own_symbol(const char *name)
{
    const struct link_map *own = own_map();
    if (!own)
        return NULL;
    struct symbol_tables tables = tables_of(own);
    uint32_t index = search(&tables, name);
    return index ? (ElfW(Sym) *)&tables.symbols[index] : NULL;
}

static void rebind(void **slot, void *function)
{
    uintptr_t page = page_round_down((uintptr_t)slot);
    if (!function || SYSCALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE) < 0)
        return;
    *slot = function;
    SYSCALL(SYS_mprotect, page, PAGE_BYTES, PROT_READ);
}

void next_bind_string_functions(void)
{
    const struct link_map *own = own_map();
    struct dl_find_object libc;
    if (!own || _dl_find_object((void *)gnu_get_libc_version(), &libc) != 0)
        return;
    struct symbol_tables tables = tables_of(own);
    for (size_t i = 0; tables.symbols && tables.names && i < tables.relocation_count; i++) {
        const ElfW(Rela) *relocation = &tables.relocations[i];
        const char *name = tables.names + tables.symbols[ELF64_R_SYM(relocation->r_info)].st_name;
        if (ELF64_R_TYPE(relocation->r_info) != MACHINE_RELOCATION_OF_SLOT ||
            (strncmp(name, "mem", 3) != 0 && strncmp(name, "str", 3) != 0))
            continue;
        void **slot = (void **)(own->l_addr + relocation->r_offset);
        if (*slot < libc.dlfo_map_start || *slot >= libc.dlfo_map_end)
            rebind(slot, next_find_in(libc.dlfo_link_map, name));
    }
}
