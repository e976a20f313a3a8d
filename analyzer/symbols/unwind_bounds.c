#include "analyzer/symbols/unwind_bounds.h"

#include <dwarf.h>

/* The sorted table of .eh_frame_hdr: pairs of a function's start and its entry, from `base`. */
struct search_table {
    uint64_t base;
    struct cursor pairs;
};

static struct search_table find_table(const struct elf_file *file)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        if (file->segments[i].p_type != PT_GNU_EH_FRAME)
            continue;
        uint64_t base = file->segments[i].p_vaddr;
        struct cursor header = elf_file_at(file, base);
        /* Every linker writes these encodings. */
        if (cursor_fixed(&header, 1) != 1 || (cursor_fixed(&header, 1) & 7) != DW_EH_PE_udata4 ||
            cursor_fixed(&header, 1) != DW_EH_PE_udata4 ||
            cursor_fixed(&header, 1) != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
            break;
        cursor_take(&header, 4);
        uint64_t count = cursor_fixed(&header, 4);
        return (struct search_table){base, cursor_take(&header, count * 8)};
    }
    return (struct search_table){0};
}

static uint64_t table_address(const struct search_table *table, size_t row, size_t column)
{
    struct cursor cell = cursor_from(table->pairs, row * 8 + column * 4);
    return table->base + (int32_t)cursor_fixed(&cell, 4);
}

/* The start is known from the table, which tells how wide the entry's addresses are. */
static uint64_t entry_size(const struct elf_file *file, uint64_t entry, uint64_t start)
{
    uint64_t field = entry + 8;
    for (size_t width = 4; width <= 8; width += 4) {
        struct cursor bytes = elf_file_at(file, field);
        uint64_t stored = cursor_fixed(&bytes, width);
        uint64_t size = cursor_fixed(&bytes, width);
        uint64_t offset = width == 4 ? (uint64_t)(int32_t)stored : stored;
        /* In the wide form, the low half of the start matches too, but leaves 0 or -1 as size. */
        if ((stored == start || field + offset == start) && size != 0 && size != UINT32_MAX)
            return size;
    }
    return 0;
}

bool unwind_bounds_find(const struct elf_file *file, uint64_t address, struct address_range *range)
{
    struct search_table table = find_table(file);
    size_t count = cursor_left(&table.pairs) / 8, low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table_address(&table, middle, 0) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct address_range before = {0};
    if (low > 0) {
        before.start = table_address(&table, low - 1, 0);
        before.end =
            before.start + entry_size(file, table_address(&table, low - 1, 1), before.start);
    }
    if (before.start <= address && address < before.end) {
        *range = before;
        return true;
    }
    const struct range_entry *section = range_index_find(&file->code, address, NULL);
    *range = (struct address_range){address, address + 1};
    if (section) {
        uint64_t next = low < count ? table_address(&table, low, 0) : UINT64_MAX;
        range->start = before.end > section->start ? before.end : section->start;
        range->end = next < section->end ? next : section->end;
    }
    return false;
}
