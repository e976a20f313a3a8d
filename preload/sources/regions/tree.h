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
    REGION_MAX_LINKS = 1 << 15,
    REGION_CACHE_BITS = 8,
    REGION_BUCKETS = 1 << 12,
};

struct region_node {
    struct dump_region *tally;       /* NULL until it is in this process's dump */
    struct dump_region_times **rows; /* HISTOGRAM_ROWS of them; NULL until the second call */
    const char *name;
    struct region_node *parent;
    struct region_node *older; /* links all nodes */
    uint32_t id;
    uint32_t flags; /* dump_region_flag */
};

/* Where a begin leads. In recursion that may be an ancestor, which keeps the tree finite. */
struct region_link {
    const struct region_node *from;
    struct region_node *to;
    const char *name;
    bool is_recursive; /* the name is open already */
    struct region_link *next;
};

/* A link with what the marks need of it, so that they wait for no chain of loads. */
struct region_step {
    const struct region_node *from;
    const char *literal; /* the program's own copy of the name, if that cannot change; or NULL */
    const char *name;
    struct region_node *to;
    struct dump_region *tally;
    uint32_t id;
    bool is_recursive;
};

/* Starts as all zero, and then needs region_tree_init(). */
struct region_tree {
    struct region_node root;
    struct region_node excess;
    struct region_link excess_link;
    struct region_node *newest;
    struct live_space space;
    char *spare;
    size_t spare_size;
    size_t link_count;
    uint32_t thread; /* whose calls the tallies hold, or 0 for several */
    /* By the name's address, which is only a hint: a program may reuse its buffer. */
    struct region_step cache[1 << REGION_CACHE_BITS];
    struct region_link *buckets[REGION_BUCKETS];
};

void region_tree_init(struct region_tree *tree);

void region_tree_set_thread(struct region_tree *tree, uint32_t thread);

/*
 * Passes a tree from a thread that has ended to a new one. For the first threads it starts afresh;
 * later ones add to the same tallies, so that countless threads take bounded space.
 */
void region_tree_hand_over(struct region_tree *tree, uint32_t thread);

/* In a forked child: lets go of the parent's dump. */
void region_tree_forget_tallies(struct region_tree *tree);

static ALWAYS_INLINE bool region_names_match(const char *one, const char *other)
{
    return strncmp(one, other, DUMP_MAX_REGION_NAME) == 0;
}

static ALWAYS_INLINE bool region_step_has_name(const struct region_step *step, const char *name)
{
    return LIKELY(name == step->literal) || name == step->name ||
           region_names_match(step->name, name);
}

/* `name` is as the program gave it. */
struct region_step region_step_of(const struct region_link *link, const char *name);

static ALWAYS_INLINE struct region_step *
region_tree_hint(struct region_tree *tree, const struct region_node *from, const char *name)
{
    uint64_t hash = ((uintptr_t)name ^ (uintptr_t)from << 7) * HASH_MULTIPLIER;
    return &tree->cache[hash >> (64 - REGION_CACHE_BITS)];
}

/* A link that has been added before, or NULL. */
const struct region_link *region_tree_find(struct region_tree *tree, const struct region_node *from,
                                           const char *name);

/* Adds a link. The first call of a name in the process gets a node and a link to itself. */
const struct region_link *region_tree_add(struct region_tree *tree, struct region_node *from,
                                          const char *name);

/* The node that has this name and dump_region_flag, beside the real regions. */
const struct region_link *region_tree_special(struct region_tree *tree, const char *name,
                                              uint32_t flag);

/* Whether a node or one of its ancestors has this name. */
bool region_node_is_within(const struct region_node *node, const char *name);

/* Gives a node and its ancestors their tallies. False if the dump is full. */
bool region_tree_record(struct region_tree *tree, struct region_node *node);

/* A row of a recorded node's histogram, made if need be; NULL if that fails. */
struct dump_region_times *region_tree_row(struct region_tree *tree, struct region_node *node,
                                          unsigned row);

#endif
