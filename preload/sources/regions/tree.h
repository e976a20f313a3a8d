/*
 * The regions that one thread has seen, as a tree with a node for each nesting of names. It serves
 * one caller at a time, takes no lock, and makes a system call only to grow.
 */
#ifndef PROFINJ_SOURCES_REGIONS_TREE_H
#define PROFINJ_SOURCES_REGIONS_TREE_H

#include <stdbool.h>
#include <string.h>

#include "preload/common/compiler.h"
#include "preload/common/histogram.h"
#include "preload/dump/live.h"

_Static_assert((int)HISTOGRAM_COLUMNS == (int)DUMP_HISTOGRAM_COLUMNS,
               "a row is one DUMP_REGION_TIMES");

enum {
    REGION_MAX_EDGES = 1 << 15,
    REGION_CACHE_BITS = 8,
    REGION_BUCKETS = 1 << 12,
};

struct region_node {
    struct dump_region *stats;       /* NULL until it is in this process's dump */
    struct dump_region_times **rows; /* HISTOGRAM_ROWS of them; NULL until the second call */
    const char *name;
    struct region_node *parent;
    struct region_node *older; /* the list of all nodes */
    uint32_t id;
    uint32_t flags; /* dump_region_flag */
};

/*
 * From a node and a name to the next node. In recursion that may be an ancestor, which keeps the
 * tree finite.
 */
struct region_edge {
    const struct region_node *from;
    struct region_node *to;
    const char *name;
    bool is_recursive; /* the name is open already */
    struct region_edge *next;
};

/* An edge with copies of the fields that the marks need, to save them dependent loads. */
struct cached_edge {
    const struct region_node *from;
    const char *literal; /* the program's own copy of the name, if that cannot change; or NULL */
    const char *name;
    struct region_node *to;
    struct dump_region *stats;
    uint32_t id;
    bool is_recursive;
};

/* Starts as all zero, and then needs region_tree_init(). */
struct region_tree {
    struct region_node root;
    struct region_node excess;
    struct region_edge excess_edge;
    struct region_node *newest;
    struct live_space space;
    char *spare;
    size_t spare_size;
    size_t edge_count;
    uint32_t thread; /* whose calls the statistics count, or 0 for several */
    /* By the name's address, which is only a hint: a program may reuse its buffer. */
    struct cached_edge cache[1 << REGION_CACHE_BITS];
    struct region_edge *buckets[REGION_BUCKETS];
};

void region_tree_init(struct region_tree *tree);

void region_tree_set_thread(struct region_tree *tree, uint32_t thread);

/*
 * Passes a tree from an ended thread to a new one. For the first threads it is reset; later ones
 * add to the same statistics, so that any number of threads take bounded space.
 */
void region_tree_hand_over(struct region_tree *tree, uint32_t thread);

/* In a forked child: drops the pointers into the parent's dump. */
void region_tree_forget_stats(struct region_tree *tree);

static ALWAYS_INLINE bool region_names_match(const char *one, const char *other)
{
    return strncmp(one, other, DUMP_MAX_REGION_NAME) == 0;
}

static ALWAYS_INLINE bool cached_edge_has_name(const struct cached_edge *cached, const char *name)
{
    return LIKELY(name == cached->literal) || name == cached->name ||
           region_names_match(cached->name, name);
}

/* `name` is as the program gave it. */
struct cached_edge cached_edge_of(const struct region_edge *edge, const char *name);

static ALWAYS_INLINE struct cached_edge *
region_tree_cache_slot(struct region_tree *tree, const struct region_node *from, const char *name)
{
    uint64_t hash = ((uintptr_t)name ^ (uintptr_t)from << 7) * HASH_MULTIPLIER;
    return &tree->cache[hash >> (64 - REGION_CACHE_BITS)];
}

/* An existing edge, or NULL. */
const struct region_edge *region_tree_find(struct region_tree *tree, const struct region_node *from,
                                           const char *name);

/* Adds an edge. The process's first call with a name gets a separate node, used only once. */
const struct region_edge *region_tree_add(struct region_tree *tree, struct region_node *from,
                                          const char *name);

/* The edge to the node, under the root, that has this name and dump_region_flag. */
const struct region_edge *region_tree_special(struct region_tree *tree, const char *name,
                                              uint32_t flag);

/* Whether a node or one of its ancestors has this name. */
bool region_node_is_within(const struct region_node *node, const char *name);

/* Gives a node and its ancestors their DUMP_REGION records. False if the dump is full. */
bool region_tree_record(struct region_tree *tree, struct region_node *node);

/* A row of a recorded node's histogram, created on demand; NULL if that fails. */
struct dump_region_times *region_tree_row(struct region_tree *tree, struct region_node *node,
                                          unsigned row);

#endif
