#include "analyzer/symbols/call_sites.h"

#include <dwarf.h>

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/scopes.h"

static void add_site(struct call_sites *sites, Dwarf_Die *die, const struct range_context *context)
{
    struct call_site site = {.die = *die,
                             .is_tail_call = dwarf_hasattr(die, DW_AT_call_tail_call) ||
                                             dwarf_hasattr(die, DW_AT_GNU_tail_call)};
    if (die_address(context, die, DW_AT_call_return_pc, &site.address) ||
        die_address(context, die, DW_AT_low_pc, &site.address))
        site.address--;
    else if (!die_address(context, die, DW_AT_call_pc, &site.address))
        return;
    *ARRAY_PUSH(sites->items, sites->count, sites->capacity) = site;
}

static void add_children(struct call_sites *sites, Dwarf_Die *container,
                         const struct range_context *context, unsigned depth)
{
    Dwarf_Die die;
    int result = depth < MAX_DIE_DEPTH ? dwarf_child(container, &die) : -1;
    for (; result == 0; result = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_site(sites, &die, context);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            add_children(sites, &die, context, depth + 1);
    }
}

static int site_compare(const void *left, const void *right)
{
    const struct call_site *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

struct call_sites *call_sites_create(Dwarf_Die *function, const struct range_context *context)
{
    static const unsigned promises[] = {DW_AT_call_all_calls, DW_AT_call_all_tail_calls,
                                        DW_AT_GNU_all_call_sites, DW_AT_GNU_all_tail_call_sites};
    struct call_sites *sites = xcalloc(1, sizeof(*sites));
    for (size_t i = 0; i < ARRAY_LENGTH(promises); i++)
        sites->has_all_tail_calls |= dwarf_hasattr(function, promises[i]);
    if (sites->has_all_tail_calls)
        add_children(sites, function, context, 0);
    if (sites->count > 1)
        qsort(sites->items, sites->count, sizeof(*sites->items), site_compare);
    return sites;
}

void call_sites_destroy(struct call_sites *sites)
{
    if (sites)
        free(sites->items);
    free(sites);
}

const struct call_site *call_sites_find(const struct call_sites *sites, uint64_t address)
{
    const struct call_site key = {.address = address};
    return sites && sites->count > 0
               ? bsearch(&key, sites->items, sites->count, sizeof(key), site_compare)
               : NULL;
}

struct call_target call_site_target(const struct call_site *site,
                                    const struct range_context *context,
                                    const struct range_index *code)
{
    Dwarf_Die die = site->die, origin;
    struct call_target target = {0};
    if (!die_reference(&die, DW_AT_call_origin, &origin) &&
        !die_reference(&die, DW_AT_abstract_origin, &origin))
        return target;
    target.name = die_linkage_name(&origin);
    if (!target.name)
        target.name = die_name(&origin);
    struct range_index ranges = {0};
    if (origin.cu == die.cu && die_ranges_add(context, &origin, code, &ranges, 0))
        target.entry = ranges.entries[0].start;
    range_index_deinit(&ranges);
    return target;
}
