#include "preload/sources/regions/tree.h"

#include <link.h>
#include <sys/auxv.h>

#include "preload/dump/writer.h"
#include "preload/sources/counters/counters.h"
#include "preload/sources/regions/stopwatch.h"
#include "preload/sys/key_table.h"
#include "preload/sys/memory.h"

enum {
    SPARE_BYTES = 64 << 10,
    MAX_NODES = 1 << 23,
    /* At most this many reused trees are reset, and only while the process has few nodes. */
    MAX_RESETS = 64,
    FEW_NODES = 4096,
};

static _Atomic uint32_t node_count;

static void *allocate(struct region_tree *tree, size_t size)
{
    size = (size + 7) / 8 * 8;
    if (size > tree->spare_size) {
        tree->spare = memory_map(SPARE_BYTES);
        tree->spare_size = tree->spare ? SPARE_BYTES : 0;
        if (!tree->spare)
            return NULL;
    }
    tree->spare_size -= size;
    return tree->spare + tree->spare_size;
}

/* FNV-1a, with the top bit set to make it a valid key. */
static uint64_t hash_name(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < DUMP_MAX_REGION_NAME && name[i]; i++)
        hash = (hash ^ (uint8_t)name[i]) * 0x100000001b3;
    return hash | UINT64_C(1) << 63;
}

/* True for the one caller in the process that comes first with this name. */
static bool claim_first_call(const char *name)
{
    static struct key_table seen = {
        .first_bits = 11, .growth_bits = 3, .max_levels = 3, .map = memory_map};
    return key_table_add_new(&seen, hash_name(name));
}

static struct region_edge **bucket_of(struct region_tree *tree, const struct region_node *from,
                                      const char *name)
{
    return &tree->buckets[(hash_name(name) + (uintptr_t)from / sizeof *from) % REGION_BUCKETS];
}

static void add_node(struct region_tree *tree, struct region_node *node, struct region_node *parent,
                     const char *name, uint32_t flags)
{
    *node = (struct region_node){
        .name = name, .parent = parent, .older = tree->newest, .id = ++node_count, .flags = flags};
    tree->newest = node;
}

void region_tree_init(struct region_tree *tree)
{
    add_node(tree, &tree->excess, &tree->root, "[other regions]", DUMP_REGION_EXCESS);
    tree->excess_edge = (struct region_edge){.to = &tree->excess, .name = tree->excess.name};
}

void region_tree_set_thread(struct region_tree *tree, uint32_t thread)
{
    if (tree->thread == thread)
        return;
    tree->thread = thread;
    for (struct region_node *node = tree->newest; node; node = node->older)
        if (node->stats)
            node->stats->thread = thread;
}

void region_tree_hand_over(struct region_tree *tree, uint32_t thread)
{
    static _Atomic uint64_t hand_overs;
    if (hand_overs++ >= MAX_RESETS || node_count >= FEW_NODES) {
        region_tree_set_thread(tree, 0);
        return;
    }
    memset(tree->cache, 0, sizeof tree->cache);
    memset(tree->buckets, 0, sizeof tree->buckets);
    tree->newest = NULL;
    tree->edge_count = 0;
    tree->thread = thread;
    region_tree_init(tree);
}

void region_tree_forget_stats(struct region_tree *tree)
{
    tree->space = (struct live_space){0};
    memset(tree->cache, 0, sizeof tree->cache);
    for (struct region_node *node = tree->newest; node; node = node->older) {
        node->stats = NULL;
        node->rows = NULL;
    }
}

const struct region_edge *region_tree_find(struct region_tree *tree, const struct region_node *from,
                                           const char *name)
{
    for (const struct region_edge *edge = *bucket_of(tree, from, name); edge; edge = edge->next)
        if (edge->from == from && region_names_match(edge->name, name))
            return edge;
    return NULL;
}

/* A library's constants do not count, since it may be unloaded. */
static bool is_constant_of_program(const char *text)
{
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    if (!count || segments->p_type != PT_PHDR)
        return false;
    uintptr_t address = (uintptr_t)text - ((uintptr_t)segments - segments->p_vaddr);
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return !(segment->p_flags & PF_W);
    return false;
}

struct cached_edge cached_edge_of(const struct region_edge *edge, const char *name)
{
    return (struct cached_edge){
        .from = edge->from,
        .literal = is_constant_of_program(name) ? name : NULL,
        .name = edge->name,
        .to = edge->to,
        .stats = edge->to->stats,
        .id = edge->to->id,
        .is_recursive = edge->is_recursive,
    };
}

bool region_node_is_within(const struct region_node *node, const char *name)
{
    for (; node->parent; node = node->parent)
        if (region_names_match(node->name, name))
            return true;
    return false;
}

/*
 * The ancestor that a recursive call can share: it has the name, and is inside every region that
 * `from` is, so that a filter on any of them still finds the call's samples.
 */
static struct region_node *fold_recursion(struct region_node *from, const char *name)
{
    struct region_node *same = from;
    while (same->parent && !region_names_match(same->name, name))
        same = same->parent;
    if (!same->parent || same->flags)
        return NULL;
    for (; from != same; from = from->parent)
        if (!region_node_is_within(same, from->name))
            return NULL;
    return same;
}

/* An edge with a copy of the name, and room for a node in `to`. NULL at the limit. */
static struct region_edge *make_edge(struct region_tree *tree, const struct region_node *from,
                                     const char *name)
{
    size_t length = strnlen(name, DUMP_MAX_REGION_NAME);
    struct region_edge *edge = NULL;
    if (tree->edge_count < REGION_MAX_EDGES && node_count < MAX_NODES)
        edge = allocate(tree, sizeof *edge + sizeof *edge->to + length + 1);
    if (!edge)
        return NULL;
    tree->edge_count++;
    edge->from = from;
    edge->to = (struct region_node *)(edge + 1);
    edge->name = memcpy(edge->to + 1, name, length);
    return edge;
}

static void insert(struct region_tree *tree, struct region_edge *edge)
{
    struct region_edge **bucket = bucket_of(tree, edge->from, edge->name);
    edge->next = *bucket;
    *bucket = edge;
}

const struct region_edge *region_tree_add(struct region_tree *tree, struct region_node *from,
                                          const char *name)
{
    struct region_edge *edge = make_edge(tree, from, name);
    if (!edge)
        return &tree->excess_edge;
    if (claim_first_call(name)) {
        add_node(tree, edge->to, from, edge->name, DUMP_REGION_FIRST_CALL);
        edge->from = NULL;
        return edge;
    }
    edge->is_recursive = region_node_is_within(from, name);
    struct region_node *ancestor = edge->is_recursive ? fold_recursion(from, name) : NULL;
    if (ancestor)
        edge->to = ancestor;
    else
        add_node(tree, edge->to, from, edge->name, 0);
    insert(tree, edge);
    return edge;
}

const struct region_edge *region_tree_special(struct region_tree *tree, const char *name,
                                              uint32_t flag)
{
    /* Dummy parents, which only keep the two kinds apart in the hash table. */
    static const struct region_node keys[2];
    const struct region_node *key = &keys[flag == DUMP_REGION_STRAY];
    const struct region_edge *known = region_tree_find(tree, key, name);
    struct region_edge *edge = known ? NULL : make_edge(tree, key, name);
    if (!edge)
        return known;
    add_node(tree, edge->to, &tree->root, edge->name, flag);
    insert(tree, edge);
    return edge;
}

static bool add_stats(struct region_tree *tree, struct region_node *node)
{
    size_t name_length = strlen(node->name);
    size_t name_offset = sizeof *node->stats + counter_count * sizeof(struct dump_count);
    struct dump_region *stats = live_add(&tree->space, DUMP_REGION, name_offset + name_length);
    if (!stats)
        return false;
    *stats = (struct dump_region){
        .id = node->id,
        .parent = node->parent->id,
        .flags = node->flags,
        .name_length = name_length,
        .counter_count = counter_count,
        .unit_shift = stopwatch_unit_shift(),
        .min = UINT64_MAX,
        .thread = tree->thread,
    };
    memcpy((char *)stats + name_offset, node->name, name_length);
    /* Release: a reader of the running process takes a size to mean that the rest is there. */
    atomic_thread_fence(memory_order_release);
    stats->size = sizeof *stats;
    node->stats = stats;
    return true;
}

bool region_tree_record(struct region_tree *tree, struct region_node *node)
{
    for (; node->parent && !node->stats; node = node->parent)
        if (!add_stats(tree, node))
            return false;
    return true;
}

struct dump_region_times *region_tree_row(struct region_tree *tree, struct region_node *node,
                                          unsigned row)
{
    if (!node->rows)
        node->rows = allocate(tree, HISTOGRAM_ROWS * sizeof *node->rows);
    if (!node->rows)
        return NULL;
    if (!node->rows[row]) {
        struct dump_region_times *times = live_add(&tree->space, DUMP_REGION_TIMES, sizeof *times);
        if (times)
            *times = (struct dump_region_times){.region = node->id, .row = row};
        node->rows[row] = times;
    }
    return node->rows[row];
}
