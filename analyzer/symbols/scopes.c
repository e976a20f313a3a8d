#include "analyzer/symbols/scopes.h"

#include <dwarf.h>

#include "analyzer/base/alloc.h"

struct walk {
    struct scope_tree *tree;
    const struct range_context *context;
    const struct range_index *code;
    bool is_c; /* so its structures hold no functions */
};

bool tag_holds_functions(int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

/* Returns the new scope's number, or 0 if the entry has no code. */
static uint32_t add_scope(const struct walk *walk, Dwarf_Die *die, uint32_t parent)
{
    struct scope_tree *tree = walk->tree;
    size_t first_range = tree->ranges.count;
    if (!die_ranges_add(walk->context, die, walk->code, &tree->ranges, tree->count))
        return 0;
    *ARRAY_PUSH(tree->scopes, tree->count, tree->capacity) = (struct scope){
        .die = *die,
        .parent = parent,
        .entry = tree->ranges.entries[first_range].start,
        .origin = parent ? NULL : die_follow(*die, DW_AT_abstract_origin).addr,
    };
    return tree->count - 1;
}

static void walk_children(const struct walk *walk, Dwarf_Die *container, uint32_t parent,
                          unsigned depth)
{
    Dwarf_Die die;
    int result = depth < MAX_DIE_DEPTH ? dwarf_child(container, &die) : -1;
    for (; result == 0; result = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (!tag_holds_functions(tag) || (tag == DW_TAG_structure_type && walk->is_c) ||
            (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration)))
            continue;
        uint32_t scope = parent;
        if (tag == DW_TAG_subprogram)
            scope = add_scope(walk, &die, 0);
        else if (tag == DW_TAG_inlined_subroutine && parent)
            scope = add_scope(walk, &die, parent);
        walk_children(walk, &die, scope, depth + 1);
    }
    walk->tree->is_damaged |= result < 0;
}

void scope_tree_init(struct scope_tree *tree, Dwarf_Die *unit, const struct range_context *context,
                     const struct range_index *code)
{
    *ARRAY_PUSH(tree->scopes, tree->count, tree->capacity) = (struct scope){.die = *unit};
    uint64_t language = die_number(unit, DW_AT_language, 0);
    bool is_c = language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
    walk_children(&(struct walk){tree, context, code, is_c}, unit, 0, 0);
    range_index_sort(&tree->ranges);
}

void scope_tree_deinit(struct scope_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        call_sites_destroy(tree->scopes[i].calls);
    free(tree->scopes);
    range_index_deinit(&tree->ranges);
    *tree = (struct scope_tree){0};
}

struct scope *scope_tree_find(const struct scope_tree *tree, uint64_t address)
{
    size_t innermost = 0;
    for (const struct range_entry *entry = NULL;
         (entry = range_index_find(&tree->ranges, address, entry));) {
        if (entry->value > innermost)
            innermost = entry->value;
    }
    return innermost ? &tree->scopes[innermost] : NULL;
}
