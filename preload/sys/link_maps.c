/*
 * The lists are copied into a table, which is valid while the loader's counts of loads and of
 * loaded modules stay the same. So most lookups make no system call. The loader lowers its count
 * before it frees a link map: a walk with the same counts before and after has read no freed one.
 *
 * The counts, the namespaces of dlmopen and a module's range are private fields, which
 * distributions have moved with their backports. They are located at the start by known values.
 */
#include "preload/sys/link_maps.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>

#include "preload/common/compiler.h"
#include "preload/sys/loader.h"
#include "preload/sys/next.h"

enum {
    MAX_MODULES = 4096,
    NAMESPACES = 16,
    MAX_NAMESPACE_WORDS = 32,
    MAX_LOCKS = 4,
    MAX_LINK_MAP_WORDS = 128,
    /* A walk is repeated if an unload broke it off. */
    MAX_WALKS = 4,
    /* This ends a walk that freed memory has led into a cycle. */
    MAX_LIST_LENGTH = 1 << 16,
};

/* The start of glibc's struct link_namespaces. _rtld_global begins with an array of those. */
struct loader_namespace {
    const struct link_map *_Atomic first;
    _Atomic unsigned count;
};

/* l_phdr, l_entry and l_phnum of a link map. */
struct program_headers {
    uintptr_t address;
    uintptr_t entry;
    ElfW(Half) count;
};

struct counts {
    uint64_t loads; /* since the process began */
    uint64_t loaded;
};

struct entry {
    struct address_range range;
    const struct link_map *map;
};

/* How much of the lists the table holds. */
struct position {
    size_t used;
    const struct link_map *last[NAMESPACES];
};

extern HIDDEN const char __ehdr_start[];

static struct {
    _Atomic bool is_known;
    size_t headers_offset, range_offset; /* in a link map */
    const uintptr_t *namespaces;
    size_t namespace_words;
    const _Atomic size_t *namespace_count;
    const _Atomic uint64_t *loads;
} layout;

static struct {
    _Atomic uint64_t sequence; /* odd during an update; a reader never waits for one */
    struct counts counts;      /* zero if the table is not complete */
    struct position position;
    struct position permanent; /* of modules that cannot be unloaded, whose entries never change */
    struct entry entries[MAX_MODULES];
} table;

/* The offset of the first word from `offset` on that has a value, or 0. */
static size_t find_field(const struct link_map *map, size_t offset, uintptr_t value)
{
    for (size_t i = offset / sizeof(value); map && i < MAX_LINK_MAP_WORDS; i++) {
        if (((const uintptr_t *)map)[i] == value)
            return i * sizeof(value);
    }
    return 0;
}

/* After the namespaces, the last of which are unused, come their count, some locks and `loads`. */
static bool locate_counts(void)
{
    const uintptr_t *global = next_find_first("_rtld_global");
    if (!global || global[0] != (uintptr_t)_r_debug.r_map)
        return false;
    size_t words = 8;
    while (words < MAX_NAMESPACE_WORDS && global[NAMESPACES * words] == 0)
        words++;
    const uintptr_t *count = global + NAMESPACES * words;
    layout.namespaces = global;
    layout.namespace_words = words;
    layout.namespace_count = (const _Atomic size_t *)count;

    /* A recursive lock begins with 0, or with its depth in the upper half of the word. */
    const pthread_mutex_t *locks = (const pthread_mutex_t *)(count + 1);
    for (int i = 1; i <= MAX_LOCKS && !layout.loads; i++) {
        const _Atomic uint64_t *word = (const _Atomic uint64_t *)&locks[i];
        if (*word > 2 && *word <= UINT32_MAX)
            layout.loads = word;
    }
    return *count >= 1 && *count <= NAMESPACES && layout.loads;
}

/* The loader is one of the modules that the program started with, so all before it are too. */
static void add_permanent_modules(void)
{
    struct position position = {0};
    for (const struct link_map *map = _r_debug.r_map; map && position.used < MAX_MODULES;
         map = map->l_next) {
        const struct address_range *range = (const void *)((const char *)map + layout.range_offset);
        table.entries[position.used++] = (struct entry){*range, map};
        position.last[0] = map;
        if (map->l_addr == _r_debug.r_ldbase)
            break;
    }
    table.permanent = position;
}

static void locate_fields(void)
{
    const struct link_map *own = loader_own_map();
    layout.headers_offset = find_field(_r_debug.r_map, sizeof(*own), getauxval(AT_PHDR));
    layout.range_offset = find_field(own, layout.headers_offset + sizeof(struct program_headers),
                                     (uintptr_t)__ehdr_start);
    if (layout.headers_offset && layout.range_offset && locate_counts())
        add_permanent_modules();
    layout.is_known = true;
}

static const struct loader_namespace *namespace_at(size_t index)
{
    return (const struct loader_namespace *)(layout.namespaces + index * layout.namespace_words);
}

static struct counts read_counts(void)
{
    struct counts counts = {.loads = *layout.loads};
    for (size_t i = 0; i < *layout.namespace_count; i++)
        counts.loaded += namespace_at(i)->count;
    return counts;
}

static bool counts_equal(struct counts a, struct counts b)
{
    return a.loads == b.loads && a.loaded == b.loaded;
}

static struct entry search_table(size_t first, size_t end, uintptr_t address)
{
    for (size_t i = first; i < end; i++) {
        if (address_range_holds(table.entries[i].range, address))
            return table.entries[i];
    }
    return (struct entry){0};
}

/* One pass over the lists, from `position` to their ends. */
struct walk {
    struct memory_reader reader;
    struct position position;
    bool fills_table;
    uintptr_t address;
    struct entry found;
};

static bool read_field(struct memory_reader *reader, const struct link_map *map, size_t offset,
                       void *field, size_t size)
{
    return memory_reader_copy(reader, (uintptr_t)map + offset, size, field) == size;
}

/* Returns false if the list changed on the way. Reads no module's own pages. */
static bool walk_namespace(struct walk *walk, size_t index)
{
    const struct link_map **last = &walk->position.last[index];
    struct link_map map = {.l_next = (struct link_map *)namespace_at(index)->first};
    if (*last && !read_field(&walk->reader, *last, 0, &map, sizeof(map)))
        return false;
    while (map.l_next) {
        struct entry entry = {.map = map.l_next};
        if (walk->position.used == MAX_LIST_LENGTH ||
            !read_field(&walk->reader, entry.map, 0, &map, sizeof(map)) || map.l_prev != *last ||
            !read_field(&walk->reader, entry.map, layout.range_offset, &entry.range,
                        sizeof(entry.range)))
            return false;
        if (address_range_holds(entry.range, walk->address) &&
            address_range_holds(entry.range, (uintptr_t)map.l_ld))
            walk->found = entry;
        if (walk->fills_table && walk->position.used < MAX_MODULES)
            table.entries[walk->position.used] = entry;
        walk->position.used++;
        *last = entry.map;
    }
    return true;
}

/*
 * Looks in the lists, and updates the table if the caller has locked it. If nothing was unloaded,
 * only the new modules are read. Returns false if the module may have been missed.
 */
static NOINLINE bool search_lists(uintptr_t address, bool has_lock, struct entry *found)
{
    struct counts counts = read_counts();
    bool only_grew = has_lock && table.counts.loads &&
                     counts.loads - counts.loaded == table.counts.loads - table.counts.loaded;
    struct walk walk;
    memory_reader_init(&walk.reader);
    walk.position = only_grew ? table.position : table.permanent;
    walk.fills_table = has_lock;
    walk.address = address;
    walk.found = search_table(table.permanent.used, walk.position.used, address);

    bool is_complete = true;
    for (size_t i = 0; i < *layout.namespace_count; i++)
        is_complete &= walk_namespace(&walk, i);
    /* Acquire: the lists are read before the counts that vouch for them. */
    atomic_thread_fence(memory_order_acquire);
    is_complete &= counts_equal(counts, read_counts());
    if (has_lock) {
        table.position = walk.position;
        table.counts =
            is_complete && walk.position.used <= MAX_MODULES ? counts : (struct counts){0};
    }
    *found = walk.found;
    return is_complete || walk.found.map;
}

static bool search_unloadable(uintptr_t address, struct entry *found)
{
    uint64_t sequence = table.sequence;
    bool is_stable = sequence % 2 == 0;
    if (is_stable && counts_equal(table.counts, read_counts())) {
        size_t used = table.position.used;
        *found = search_table(table.permanent.used, MIN(used, MAX_MODULES), address);
        /* Acquire: the entries are read before the sequence is checked again. */
        atomic_thread_fence(memory_order_acquire);
        if (table.sequence == sequence)
            return true;
    }
    bool has_lock =
        is_stable && atomic_compare_exchange_strong(&table.sequence, &sequence, sequence + 1);
    /* Release: whoever sees a changed entry must see the odd sequence. */
    atomic_thread_fence(memory_order_release);
    bool is_certain = search_lists(address, has_lock, found);
    if (has_lock)
        table.sequence = sequence + 2;
    return is_certain;
}

const struct link_map *link_maps_find(uintptr_t address, struct address_range *range)
{
    if (!layout.is_known)
        locate_fields();
    struct entry found = search_table(0, table.permanent.used, address);
    bool is_certain = found.map || table.permanent.used == 0;
    for (int i = 0; !is_certain && i < MAX_WALKS; i++)
        is_certain = search_unloadable(address, &found);
    *range = found.range;
    return found.map;
}

uintptr_t link_maps_segment(struct memory_reader *reader, const struct link_map *map, uint32_t type)
{
    struct program_headers headers;
    uintptr_t bias;
    if (!read_field(reader, map, offsetof(struct link_map, l_addr), &bias, sizeof(bias)) ||
        !read_field(reader, map, layout.headers_offset, &headers, sizeof(headers)))
        return 0;
    for (size_t i = 0; i < headers.count; i++) {
        ElfW(Phdr) segment;
        uintptr_t address = headers.address + i * sizeof(segment);
        if (memory_reader_copy(reader, address, sizeof(segment), &segment) != sizeof(segment))
            break;
        if (segment.p_type == type)
            return bias + segment.p_vaddr;
    }
    return 0;
}

void link_maps_after_fork(void)
{
    if (table.sequence % 2) {
        table.counts = (struct counts){0};
        table.sequence++;
    }
}
