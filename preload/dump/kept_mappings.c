#include "preload/dump/kept_mappings.h"

#include <limits.h>

#include "preload/dump/kept_records.h"
#include "preload/sys/range_table.h"
#include "preload/sys/work_stack.h"

enum {
    /* A record's origin and kind, and the numbers of a DUMP_MAP. */
    MAX_RECORD_BYTES = PATH_MAX + 9 * NUMBER_MAX_BYTES
};

struct kept_mapping {
    struct address_range range;
    struct kept_record record;
};

/* Ranges from brk may be tiny. Among the others, they would make every search take small steps. */
static struct range_spans page_spans, break_spans;
static struct range_table mappings = {KEPT_INDEX(struct kept_mapping), &page_spans,
                                      .min_order = 12};
static struct range_table breaks = {KEPT_INDEX(struct kept_mapping), &break_spans, .min_order = 4};

void kept_mappings_start(void)
{
    range_table_after_fork(&mappings);
    range_table_after_fork(&breaks);
}

void kept_mappings_expect_overlap(struct writer *writer)
{
    writer->may_map_over = true;
}

/* brk works in bytes, and the other calls in pages. */
static struct address_range range_of(uint64_t address, uint64_t length, uint64_t flags)
{
    return (struct address_range){
        address, address + (flags & DUMP_MAP_BREAK ? length : page_round_up(length))};
}

static void add(struct record_origin origin, struct map_record map, struct address_range range)
{
    if (range.start >= range.end || map.flags & DUMP_MAP_ALLOCATOR)
        return;
    map.address = range.start;
    map.length = range.end - range.start;
    struct kept_mapping mapping = {range, kept_record_add(origin, DUMP_MAP, &map, map.stack)};
    if (mapping.record.cell &&
        !range_table_add(map.flags & DUMP_MAP_BREAK ? &breaks : &mappings, &mapping)) {
        kept_record_drop(mapping.record);
        dump_count_loss(DUMP_LOSS_KEPT);
    }
}

static uint64_t take_number(const uint8_t **next)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        number |= (uint64_t)(**next & 0x7f) << shift;
        if (*(*next)++ < 0x80)
            return number;
    }
}

static bool read_back(struct kept_record record, uint8_t bytes[MAX_RECORD_BYTES],
                      struct record_origin *origin, struct map_record *map)
{
    const uint8_t *next = bytes;
    if (!kept_record_read(record, bytes, MAX_RECORD_BYTES))
        return false;
    origin->timestamp = take_number(&next);
    origin->context = take_number(&next);
    origin->context |= take_number(&next) << WRITER_REGION_SHIFT;
    take_number(&next); /* the kind */
    map->stack = take_number(&next);
    map->address = take_number(&next);
    map->length = take_number(&next);
    map->flags = take_number(&next);
    map->path.length = take_number(&next);
    map->path.data = next;
    return true;
}

/* An unmapping, which may be the first half of a remapping. */
struct cut {
    struct writer *writer;
    struct address_range range;
    const struct remap_record *remap; /* or NULL */
    struct kept_mapping found;
    struct kept_record remapped; /* gives its flags and path to the new mapping */
};

/* What lies outside the cut keeps its time and stack. */
static void keep_remains(void *argument)
{
    const struct cut *cut = argument;
    uint8_t bytes[MAX_RECORD_BYTES];
    struct record_origin origin;
    struct map_record map;
    if (!read_back(cut->found.record, bytes, &origin, &map))
        return;
    add(origin, map, (struct address_range){cut->found.range.start, cut->range.start});
    add(origin, map, (struct address_range){cut->range.end, cut->found.range.end});
}

static void cut_found(void *value, void *argument)
{
    const struct kept_mapping *found = value;
    struct cut *cut = argument;
    if (found->range.start < cut->range.start || found->range.end > cut->range.end)
        work_stack_run(work_stack_current, keep_remains, cut);
    if (cut->remap && !cut->remapped.cell)
        cut->remapped = found->record;
    else
        kept_record_retire(cut->writer, found->record);
}

static void cut_all(struct cut *cut)
{
    const struct range_search search = {cut->range, &cut->found, cut_found, cut};
    if (range_table_take_equal(&mappings, cut->range, &cut->found)) {
        cut_found(&cut->found, cut);
        return;
    }
    range_table_take(&mappings, search);
    range_table_take(&breaks, search);
}

static void unmap(struct writer *writer, struct address_range range)
{
    cut_all(&(struct cut){writer, .range = range});
}

static void add_remapped(void *argument)
{
    const struct cut *cut = argument;
    const struct remap_record *remap = cut->remap;
    uint8_t bytes[MAX_RECORD_BYTES];
    struct map_record map = {0};
    if (cut->remapped.cell)
        read_back(cut->remapped, bytes, &(struct record_origin){0}, &map);
    map.stack = remap->stack;
    map.flags = remap->flags | (map.flags & (DUMP_MAP_FILE | DUMP_MAP_SHARED | DUMP_MAP_NO_ACCESS));
    map.flags &= ~(uint64_t)DUMP_MAP_KEEP_OLD;
    add(record_origin_of(cut->writer), map, range_of(remap->address, remap->length, 0));
}

static void follow_remap(struct writer *writer, const struct remap_record *remap)
{
    struct cut cut = {writer, range_of(remap->old_address, remap->old_length, 0), .remap = remap};
    if (remap->address != remap->old_address)
        unmap(writer, range_of(remap->address, remap->length, 0));
    if (!(remap->flags & DUMP_MAP_KEEP_OLD))
        cut_all(&cut);
    work_stack_run(work_stack_current, add_remapped, &cut);
    kept_record_retire(writer, cut.remapped);
}

void kept_mappings_change(struct writer *writer, enum dump_kind kind, const void *fields)
{
    if (kind == DUMP_MAP) {
        const struct map_record *map = fields;
        struct record_origin origin = record_origin_of(writer);
        struct address_range range = range_of(map->address, map->length, map->flags);
        if (writer->may_map_over)
            unmap(writer, range);
        add(origin, *map, range);
    } else if (kind == DUMP_REMAP) {
        follow_remap(writer, fields);
    } else {
        const struct unmap_record *record = fields;
        unmap(writer, range_of(record->address, record->length, 0));
    }
    writer->may_map_over = false;
}
