/* The compiled functions of one unit, and the tree of calls that were inlined into each. */
#ifndef PROFINJ_SYMBOLS_SCOPES_H
#define PROFINJ_SYMBOLS_SCOPES_H

#include "analyzer/symbols/call_sites.h"

struct scope {
    Dwarf_Die die;
    uint32_t parent;    /* what it was inlined into; 0 for a compiled function */
    uint64_t entry;     /* the start of its first range */
    const void *origin; /* of a compiled function: the entry that all its copies refer to */
    struct source_function *function; /* for the user of the tree to fill in */
    struct call_sites *calls;         /* likewise, for a compiled function; the tree frees them */
};

/* Starts as all zero. */
struct scope_tree {
    struct scope *scopes; /* the first stands for the unit; a parent comes before its children */
    size_t count;
    size_t capacity;
    struct range_index ranges; /* the value is the scope's number */
    bool is_damaged;
};

void scope_tree_init(struct scope_tree *tree, Dwarf_Die *unit, const struct range_context *context,
                     const struct range_index *code);
void scope_tree_deinit(struct scope_tree *tree);

/* The innermost scope that holds `address`, or NULL. */
struct scope *scope_tree_find(const struct scope_tree *tree, uint64_t address);

/* What a scope was inlined into, or NULL. */
static inline struct scope *scope_parent(const struct scope_tree *tree, const struct scope *scope)
{
    return scope->parent ? &tree->scopes[scope->parent] : NULL;
}

enum {
    MAX_DIE_DEPTH = 512
};

/* Whether entries with this tag can hold functions, or give them part of their name. */
bool tag_holds_functions(int tag);

#endif
