/*
 * The loader's list begins with the objects of the program's start, in the order in which symbols
 * are looked up. They are never unloaded, and libc is among them, so the search is safe without the
 * loader's lock.
 */
#include "preload/sys/next.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/arch/arch.h"
#include "preload/common/compiler.h"
#include "preload/sys/loader.h"
#include "preload/sys/memory.h"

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

static uintptr_t distance(uintptr_t a, uintptr_t b)
{
    return MIN(a - b, b - a);
}

/*
 * The loader relocates a dynamic section in place, unless it is read-only, as in the vDSO. That may
 * be linked at any address: gVisor's is at the top of memory. The right reading is the nearer one.
 */
static const void *table_at(const struct link_map *map, uintptr_t address)
{
    uintptr_t dynamic = (uintptr_t)map->l_ld;
    uintptr_t moved = address + map->l_addr;
    return (const void *)(distance(moved, dynamic) < distance(address, dynamic) ? moved : address);
}

static struct symbol_tables tables_of(const struct link_map *map)
{
    struct symbol_tables tables = {0};
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        const void *table = table_at(map, entry->d_un.d_ptr);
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

static const uint32_t *gnu_hash_buckets(const uint32_t *header)
{
    return header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
}

static uint32_t search_gnu_hash(const struct symbol_tables *tables, const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;

    const uint32_t *header = tables->gnu_hash;
    uint32_t bucket_count = header[0];
    uint32_t first_hashed = header[1];
    const uint32_t *buckets = gnu_hash_buckets(header);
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

static bool find_libc(struct loaded_module *libc)
{
    return loader_find_module((uintptr_t)gnu_get_libc_version(), libc);
}

/* The symbols that a GNU hash table covers are the last ones, in the order of their buckets. */
static uint32_t count_symbols(const struct symbol_tables *tables)
{
    if (!tables->gnu_hash)
        return tables->classic_hash ? tables->classic_hash[1] : 0;
    const uint32_t *header = tables->gnu_hash;
    const uint32_t *buckets = gnu_hash_buckets(header);
    const uint32_t *chain = buckets + header[0];
    uint32_t last = header[1];
    for (uint32_t i = 0; i < header[0]; i++)
        last = MAX(last, buckets[i]);
    while (!(chain[last - header[1]] & 1))
        last++;
    return last + 1;
}

void next_adjust_exports(const char *const withdrawn[], size_t withdrawn_count)
{
    const struct link_map *own = own_map();
    struct loaded_module libc;
    if (!own || !find_libc(&libc))
        return;
    struct symbol_tables tables = tables_of(own);
    ElfW(Sym) *symbols = (ElfW(Sym) *)tables.symbols;
    ElfW(Half) *versions = (ElfW(Half) *)tables.versions;
    uint32_t count = count_symbols(&tables);

    /* These pages hold no code. */
    uintptr_t start = page_round_down(MIN((uintptr_t)symbols, (uintptr_t)versions));
    size_t size = MAX((uintptr_t)(symbols + count), (uintptr_t)(versions + count)) - start;
    if (!symbols || !versions || SYSCALL(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) < 0)
        return;
    for (uint32_t i = 1; i < count; i++) {
        if (versions[i] & VERSION_HIDDEN &&
            next_find_in(libc.map, tables.names + symbols[i].st_name))
            versions[i] &= ~VERSION_HIDDEN;
    }
    /* The loader passes over a symbol whose value is 0, as that of index 0 is already. */
    for (size_t i = 0; i < withdrawn_count; i++)
        symbols[search(&tables, withdrawn[i])].st_value = 0;
    SYSCALL(SYS_mprotect, start, size, PROT_READ);
}

static void rebind(void **slot, void *function)
{
    uintptr_t page = page_round_down((uintptr_t)slot);
    if (!function || SYSCALL(SYS_mprotect, page, MIN_PAGE_BYTES, PROT_READ | PROT_WRITE) < 0)
        return;
    *slot = function;
    SYSCALL(SYS_mprotect, page, MIN_PAGE_BYTES, PROT_READ);
}

void next_bind_string_functions(void)
{
    const struct link_map *own = own_map();
    struct loaded_module libc;
    if (!own || !find_libc(&libc))
        return;
    struct symbol_tables tables = tables_of(own);
    for (size_t i = 0; tables.symbols && tables.names && i < tables.relocation_count; i++) {
        const ElfW(Rela) *relocation = &tables.relocations[i];
        const char *name = tables.names + tables.symbols[ELF64_R_SYM(relocation->r_info)].st_name;
        if (ELF64_R_TYPE(relocation->r_info) != ARCH_RELOCATION_OF_SLOT ||
            (strncmp(name, "mem", 3) != 0 && strncmp(name, "str", 3) != 0))
            continue;
        void **slot = (void **)(own->l_addr + relocation->r_offset);
        if (!address_range_holds(libc.range, (uintptr_t)*slot))
            rebind(slot, next_find_in(libc.map, name));
    }
}
