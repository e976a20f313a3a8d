#include "preload/dump/kept_mappings.h"

#include <limits.h>

#include "preload/dump/kept_records.h"
#include "preload/sys/work_stack.h"

enum {
    /* A record's origin and kind, and the numbers of a DUMP_MAP. */
    MAX_RECORD_BYTES = PATH_MAX + 9 * NUMBER_MAX_BYTES
};

struct kept_mapping {
    struct kept_record record;
    struct address_range range;
};

static struct key_table mappings = KEPT_INDEX(struct kept_mapping); /* by start address */
static _Atomic size_t mapping_count;

void kept_mappings_start(void)
{
    mappings.used_levels = 0;
    mapping_count = 0;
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
    if (range.start >= range.end || range.start <= KEY_BUSY || map.flags & DUMP_MAP_ALLOCATOR)
        return;
    map.address = range.start;
    map.length = range.end - range.start;
    struct kept_mapping mapping = {kept_record_add(origin, DUMP_MAP, &map, map.stack), range};
    if (mapping.record.cell && key_table_add(&mappings, range.start, &mapping))
        mapping_count++;
    else
        kept_record_drop(mapping.record);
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
};

static void add_remapped(struct writer *writer, const struct remap_record *remap,
                         struct map_record old)
{
    old.stack = remap->stack;
    old.flags = remap->flags | (old.flags & (DUMP_MAP_FILE | DUMP_MAP_SHARED | DUMP_MAP_NO_ACCESS));
    old.flags &= ~(uint64_t)DUMP_MAP_KEEP_OLD;
    add(record_origin_of(writer), old, range_of(remap->address, remap->length, 0));
}

/* What lies outside the cut keeps its time and stack. */
static void keep_remains(void *argument)
{
    struct cut *cut = argument;
    uint8_t bytes[MAX_RECORD_BYTES];
    struct record_origin origin;
    struct map_record map;
    if (!read_back(cut->found.record, bytes, &origin, &map))
        return;
    add(origin, map, (struct address_range){cut->found.range.start, cut->range.start});
    add(origin, map, (struct address_range){cut->range.end, cut->found.range.end});
    if (cut->remap)
        add_remapped(cut->writer, cut->remap, map);
}

static bool take_overlapping(struct address_range range, struct kept_mapping *found)
{
    if (!mapping_count)
        return false;
    bool is_taken = key_table_remove(&mappings, range.start, found);
    for (struct key_cursor at = {0}; !is_taken && key_table_next(&mappings, &at);) {
        const struct kept_mapping *stored = at.value;
        /* Relaxed: the key's load orders it, and the removal fails if the entry has changed. */
        is_taken = at.key < range.end &&
                   range.start < __atomic_load_n(&stored->range.end, __ATOMIC_RELAXED) &&
                   key_table_remove_at(&mappings, at, found);
    }
    if (is_taken)
        mapping_count--;
    return is_taken;
}

/* With a `remap`, the first mapping that is found gives its flags and path to the new one. */
static bool unmap(struct writer *writer, struct address_range range,
                  const struct remap_record *remap)
{
    struct cut cut = {writer, range, .remap = remap};
    bool is_found = false;
    while (range.start < range.end && take_overlapping(range, &cut.found)) {
        struct address_range found = cut.found.range;
        if (cut.remap || found.start < cut.range.start || found.end > cut.range.end)
            work_stack_run(work_stack_current, keep_remains, &cut);
        kept_record_retire(writer, cut.found.record);
        is_found = true;
        if (remap)
            break;
        if (found.start <= range.start)
            range.start = found.end;
    }
    return is_found;
}

static void follow_remap(struct writer *writer, const struct remap_record *remap)
{
    struct address_range old = range_of(remap->old_address, remap->old_length, 0);
    if (remap->address != remap->old_address)
        unmap(writer, range_of(remap->address, remap->length, 0), NULL);
    if (remap->flags & DUMP_MAP_KEEP_OLD || !unmap(writer, old, remap))
        add_remapped(writer, remap, (struct map_record){0});
}

void kept_mappings_change(struct writer *writer, enum dump_kind kind, const void *fields)
{
    if (kind == DUMP_MAP) {
        const struct map_record *map = fields;
        struct record_origin origin = record_origin_of(writer);
        struct address_range range = range_of(map->address, map->length, map->flags);
        if (writer->may_map_over)
            unmap(writer, range, NULL);
        add(origin, *map, range);
    } else if (kind == DUMP_REMAP) {
        follow_remap(writer, fields);
    } else {
        const struct unmap_record *record = fields;
        unmap(writer, range_of(record->address, record->length, 0), NULL);
    }
    writer->may_map_over = false;
}
