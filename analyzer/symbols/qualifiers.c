#include "analyzer/symbols/qualifiers.h"

#include <dwarf.h>

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/scopes.h"

static void add_holders(struct qualifiers *qualifiers, Dwarf_Die *parent, uint64_t parent_end,
                        unsigned depth)
{
    Dwarf_Die die, next;
    bool has_more = depth < MAX_DIE_DEPTH && dwarf_child(parent, &next) == 0;
    while (has_more) {
        die = next;
        has_more = dwarf_siblingof(&die, &next) == 0;
        int tag = dwarf_tag(&die);
        if (!tag_holds_functions(tag) || dwarf_haschildren(&die) <= 0 ||
            tag == DW_TAG_inlined_subroutine ||
            (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration)))
            continue;
        uint64_t end = has_more ? dwarf_dieoffset(&next) : parent_end;
        range_index_add(&qualifiers->extents, dwarf_dieoffset(&die) + 1, end, qualifiers->count);
        *ARRAY_PUSH(qualifiers->containers, qualifiers->count, qualifiers->capacity) = die;
        add_holders(qualifiers, &die, end, depth + 1);
    }
}

/* NULL for a container that adds nothing to a name. */
static const char *container_name(Dwarf_Die *container, const char *member)
{
    const char *name = die_name(container);
    switch (dwarf_tag(container)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        if (name)
            return name;
        return strncmp(member, "operator()", 10) == 0 ? "{lambda}" : "{unnamed type}";
    default:
        return name;
    }
}

static void fill(struct qualifiers *qualifiers, Dwarf_Die *die)
{
    Dwarf_Die unit;
    if (!qualifiers->is_filled && dwarf_diecu(die, &unit, NULL, NULL)) {
        add_holders(qualifiers, &unit, UINT64_MAX, 0);
        range_index_sort(&qualifiers->extents);
    }
    qualifiers->is_filled = true;
}

Dwarf_Die *qualifiers_container(struct qualifiers *qualifiers, Dwarf_Die *die)
{
    fill(qualifiers, die);
    const struct range_entry *entry =
        range_index_find(&qualifiers->extents, dwarf_dieoffset(die), NULL);
    return entry ? &qualifiers->containers[entry->value] : NULL;
}

char *qualifiers_apply(struct qualifiers *qualifiers, Dwarf_Die *die, const char *name)
{
    fill(qualifiers, die);
    char *result = xstrdup(name);
    for (const struct range_entry *entry = NULL;
         (entry = range_index_find(&qualifiers->extents, dwarf_dieoffset(die), entry));) {
        Dwarf_Die *container = &qualifiers->containers[entry->value];
        /* A function's mangled name has all that is around it. */
        const char *linkage =
            dwarf_tag(container) == DW_TAG_subprogram ? die_linkage_name(container) : NULL;
        AUTO_FREE char *whole = linkage && is_mangled(linkage) ? demangle(linkage) : NULL;
        const char *prefix = whole ? whole : container_name(container, result);
        if (prefix) {
            AUTO_FREE char *inner = result;
            result = xasprintf("%s::%s", prefix, inner);
        }
        if (whole)
            break;
    }
    return result;
}

void qualifiers_deinit(struct qualifiers *qualifiers)
{
    free(qualifiers->containers);
    range_index_deinit(&qualifiers->extents);
}
