#include "analyzer/symbols/die_ranges.h"

#include <dwarf.h>

struct range_sink {
    const struct range_index *code;
    struct range_index *index;
    size_t value;
};

struct range_context range_context_of(const struct debug_sections *sections, Dwarf_Die *unit)
{
    Dwarf_Half version = 0;
    uint8_t offset_size = 4;
    Dwarf_Addr base = 0;
    dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, NULL, &offset_size);
    dwarf_lowpc(unit, &base);
    struct cursor lists = sections->of[version >= 5 ? DEBUG_RNGLISTS : DEBUG_RANGES];
    unsigned address_base = version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base;
    return (struct range_context){
        .version = version,
        .offset_size = offset_size,
        .base_address = base,
        .lists = lists,
        .offsets = cursor_from(lists, die_number(unit, DW_AT_rnglists_base, 0)),
        .addresses = cursor_from(sections->of[DEBUG_ADDR], die_number(unit, address_base, 0)),
    };
}

struct range_context range_context_split(const struct range_context *context, Dwarf_Die *skeleton,
                                         const struct debug_sections *sections)
{
    struct range_context split = *context;
    if (context->version >= 5) {
        size_t header_size = context->offset_size == 8 ? 20 : 12;
        split.lists = sections->of[DEBUG_RNGLISTS];
        split.offsets = cursor_from(split.lists, header_size);
    } else {
        split.lists = cursor_from(context->lists, die_number(skeleton, DW_AT_GNU_ranges_base, 0));
    }
    return split;
}

static void add_range(const struct range_sink *sink, uint64_t start, uint64_t end)
{
    if (start != 0 && start < end && range_index_find(sink->code, start, NULL))
        range_index_add(sink->index, start, end, sink->value);
}

/* Offsets from the base of a discarded function could land in real code. */
static void add_offsets(const struct range_sink *sink, uint64_t base, uint64_t start, uint64_t end)
{
    if (base < UINT64_MAX - 1)
        add_range(sink, base + start, base + end);
}

static void read_old_list(const struct range_context *context, struct cursor list,
                          const struct range_sink *sink)
{
    for (uint64_t base = context->base_address;;) {
        uint64_t start = cursor_fixed(&list, 8);
        uint64_t end = cursor_fixed(&list, 8);
        if (start == 0 && end == 0)
            return;
        if (start == UINT64_MAX)
            base = end ? end : UINT64_MAX;
        else
            add_offsets(sink, base, start, end);
    }
}

static uint64_t indexed_address(const struct range_context *context, uint64_t index)
{
    struct cursor slot = cursor_from(context->addresses, index * 8);
    return cursor_fixed(&slot, 8);
}

static uint64_t read_address(const struct range_context *context, struct cursor *list,
                             bool is_indexed)
{
    return is_indexed ? indexed_address(context, cursor_number(list)) : cursor_fixed(list, 8);
}

static void read_list(const struct range_context *context, struct cursor list,
                      const struct range_sink *sink)
{
    for (uint64_t base = context->base_address, start;;) {
        uint64_t kind = cursor_fixed(&list, 1);
        switch (kind) {
        case DW_RLE_base_addressx:
        case DW_RLE_base_address:
            start = read_address(context, &list, kind == DW_RLE_base_addressx);
            base = start ? start : UINT64_MAX;
            break;
        case DW_RLE_startx_endx:
        case DW_RLE_start_end:
            start = read_address(context, &list, kind == DW_RLE_startx_endx);
            add_range(sink, start, read_address(context, &list, kind == DW_RLE_startx_endx));
            break;
        case DW_RLE_startx_length:
        case DW_RLE_start_length:
            start = read_address(context, &list, kind == DW_RLE_startx_length);
            add_range(sink, start, start + cursor_number(&list));
            break;
        case DW_RLE_offset_pair:
            start = cursor_number(&list);
            add_offsets(sink, base, start, cursor_number(&list));
            break;
        default:
            return;
        }
    }
}

static struct cursor find_list(const struct range_context *context, Dwarf_Attribute *attribute)
{
    uint64_t number = attribute_number(attribute, UINT64_MAX);
    if (dwarf_whatform(attribute) != DW_FORM_rnglistx)
        return cursor_from(context->lists, number);
    struct cursor slot = cursor_from(context->offsets, number * context->offset_size);
    uint64_t offset = cursor_fixed(&slot, context->offset_size);
    return slot.failed ? slot : cursor_from(context->offsets, offset);
}

/* Indexes are resolved here, since the table of a split unit is in the skeleton's file. */
static bool attribute_address(const struct range_context *context, Dwarf_Attribute *attribute,
                              Dwarf_Addr *address)
{
    switch (dwarf_whatform(attribute)) {
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        *address = indexed_address(context, attribute_number(attribute, UINT32_MAX));
        return true;
    default:
        return dwarf_formaddr(attribute, address) == 0;
    }
}

bool die_address(const struct range_context *context, Dwarf_Die *die, unsigned attribute,
                 uint64_t *address)
{
    Dwarf_Attribute value;
    return dwarf_attr(die, attribute, &value) && attribute_address(context, &value, address);
}

bool die_ranges_add(const struct range_context *context, Dwarf_Die *die,
                    const struct range_index *code, struct range_index *index, size_t value)
{
    const struct range_sink sink = {code, index, value};
    size_t count = index->count;
    Dwarf_Attribute attribute;
    Dwarf_Addr start, end;
    if (dwarf_hasattr(die, DW_AT_ranges) && dwarf_attr(die, DW_AT_ranges, &attribute)) {
        if (context->version >= 5)
            read_list(context, find_list(context, &attribute), &sink);
        else
            read_old_list(context, find_list(context, &attribute), &sink);
    } else if (dwarf_hasattr(die, DW_AT_high_pc) &&
               attribute_address(context, dwarf_attr(die, DW_AT_low_pc, &attribute), &start) &&
               dwarf_attr(die, DW_AT_high_pc, &attribute)) {
        if (!attribute_address(context, &attribute, &end))
            end = start + attribute_number(&attribute, 0);
        add_range(&sink, start, end);
    }
    return index->count > count;
}
