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
    /* Trees start afresh this often, and only while the process has few nodes. */
    MAX_FRESH_STARTS = 64,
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

/* FNV-1a, and never 0. */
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

static struct region_link **bucket_of(struct region_tree *tree, const struct region_node *from,
                                      const char *name)
{
    return &tree->buckets[(hash_name(name) + (uintptr_t)from / sizeof *from) % REGION_BUCKETS];
}

static void adopt(struct region_tree *tree, struct region_node *node, struct region_node *parent,
                  const char *name, uint32_t flags)
{
    *node = (struct region_node){
        .name = name, .parent = parent, .older = tree->newest, .id = ++node_count, .flags = flags};
    tree->newest = node;
}

void region_tree_init(struct region_tree *tree)
{
    adopt(tree, &tree->excess, &tree->root, "[other regions]", DUMP_REGION_EXCESS);
    tree->excess_link = (struct region_link){.to = &tree->excess, .name = tree->excess.name};
}

void region_tree_set_thread(struct region_tree *tree, uint32_t thread)
{
    if (tree->thread == thread)
        return;
    tree->thread = thread;
    for (struct region_node *node = tree->newest; node; node = node->older)
        if (node->tally)
            node->tally->thread = thread;
}

void region_tree_hand_over(struct region_tree *tree, uint32_t thread)
{
    static _Atomic uint64_t hand_overs;
    if (hand_overs++ >= MAX_FRESH_STARTS || node_count >= FEW_NODES) {
        region_tree_set_thread(tree, 0);
        return;
    }
    memset(tree->cache, 0, sizeof tree->cache);
    memset(tree->buckets, 0, sizeof tree->buckets);
    tree->newest = NULL;
    tree->link_count = 0;
    tree->thread = thread;
    region_tree_init(tree);
}

void region_tree_forget_tallies(struct region_tree *tree)
{
    tree->space = (struct live_space){0};
    memset(tree->cache, 0, sizeof tree->cache);
    for (struct region_node *node = tree->newest; node; node = node->older) {
        node->tally = NULL;
        node->rows = NULL;
    }
}

const struct region_link *region_tree_find(struct region_tree *tree, const struct region_node *from,
                                           const char *name)
{
    for (const struct region_link *link = *bucket_of(tree, from, name); link; link = link->next)
        if (link->from == from && region_names_match(link->name, name))
            return link;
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

struct region_step region_step_of(const struct region_link *link, const char *name)
{
    return (struct region_step){
        .from = link->from,
        .literal = is_constant_of_program(name) ? name : NULL,
        .name = link->name,
        .to = link->to,
        .tally = link->to->tally,
        .id = link->to->id,
        .is_recursive = link->is_recursive,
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

/* A link with a copy of the name, and room for a node in `to`. NULL at the limit. */
static struct region_link *make_link(struct region_tree *tree, const struct region_node *from,
                                     const char *name)
{
    size_t length = strnlen(name, DUMP_MAX_REGION_NAME);
    struct region_link *link = NULL;
    if (tree->link_count < REGION_MAX_LINKS && node_count < MAX_NODES)
        link = allocate(tree, sizeof *link + sizeof *link->to + length + 1);
    if (!link)
        return NULL;
    tree->link_count++;
    link->from = from;
    link->to = (struct region_node *)(link + 1);
    link->name = memcpy(link->to + 1, name, length);
    return link;
}

static void insert(struct region_tree *tree, struct region_link *link)
{
    struct region_link **bucket = bucket_of(tree, link->from, link->name);
    link->next = *bucket;
    *bucket = link;
}

const struct region_link *region_tree_add(struct region_tree *tree, struct region_node *from,
                                          const char *name)
{
    struct region_link *link = make_link(tree, from, name);
    if (!link)
        return &tree->excess_link;
    if (claim_first_call(name)) {
        adopt(tree, link->to, from, link->name, DUMP_REGION_FIRST_CALL);
        link->from = NULL;
        return link;
    }
    link->is_recursive = region_node_is_within(from, name);
    struct region_node *ancestor = link->is_recursive ? fold_recursion(from, name) : NULL;
    if (ancestor)
        link->to = ancestor;
    else
        adopt(tree, link->to, from, link->name, 0);
    insert(tree, link);
    return link;
}

const struct region_link *region_tree_special(struct region_tree *tree, const char *name,
                                              uint32_t flag)
{
    /* No begin starts from these, which only keep the two kinds apart. */
    static const struct region_node keys[2];
    const struct region_node *key = &keys[flag == DUMP_REGION_STRAY];
    const struct region_link *known = region_tree_find(tree, key, name);
    struct region_link *link = known ? NULL : make_link(tree, key, name);
    if (!link)
        return known;
    adopt(tree, link->to, &tree->root, link->name, flag);
    insert(tree, link);
    return link;
}

static bool add_tally(struct region_tree *tree, struct region_node *node)
{
    size_t name_length = strlen(node->name);
    size_t name_offset = sizeof *node->tally + counter_count * sizeof(struct dump_count);
    struct dump_region *tally = live_add(&tree->space, DUMP_REGION, name_offset + name_length);
    if (!tally)
        return false;
    *tally = (struct dump_region){
        .id = node->id,
        .parent = node->parent->id,
        .flags = node->flags,
        .name_length = name_length,
        .counter_count = counter_count,
        .unit_shift = stopwatch_unit_shift(),
        .min = UINT64_MAX,
        .thread = tree->thread,
    };
    memcpy((char *)tally + name_offset, node->name, name_length);
    atomic_signal_fence(memory_order_seq_cst);
    tally->size = sizeof *tally;
    node->tally = tally;
    return true;
}

bool region_tree_record(struct region_tree *tree, struct region_node *node)
{
    for (; node->parent && !node->tally; node = node->parent)
        if (!add_tally(tree, node))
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
