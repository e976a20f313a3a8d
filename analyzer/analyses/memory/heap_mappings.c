/* Tracks the program's own mappings. An allocator's mapping only removes those that it overlaps. */
#include "analyzer/analyses/memory/heap_state.h"
#include "analyzer/base/alloc.h"

struct mapping {
    struct block block;
    char *path;
};

static struct mapping *mapping_of(const struct range *range)
{
    return range ? (struct mapping *)range->value : NULL;
}

/* Adds a copy of part of a mapping. */
static void put_piece(struct heap *heap, const struct mapping *whole, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;
    struct mapping *piece = xmalloc(sizeof(*piece));
    *piece = (struct mapping){whole->block, whole->path ? xstrdup(whole->path) : NULL};
    piece->block.address = start;
    piece->block.size = end - start;
    range_map_put(&heap->now.mappings, (struct range){start, end, (size_t)piece});
}

static void unmap(struct heap *heap, uint64_t start, uint64_t end, uint64_t time_ns, uint32_t flags)
{
    struct range_map *mappings = &heap->now.mappings;
    for (const struct range *found; (found = range_map_overlapping(mappings, start, end));) {
        struct range range = *found;
        struct mapping *mapping = mapping_of(found);
        range_map_remove(mappings, range.start);
        put_piece(heap, mapping, range.start, start);
        put_piece(heap, mapping, end, range.end);

        mapping->block.address = range.start > start ? range.start : start;
        mapping->block.size = (range.end < end ? range.end : end) - mapping->block.address;
        mapping->block.flags |= flags;
        if (mapping->block.flags & DUMP_MAP_BREAK)
            heap->now.resident.break_bytes -= (double)mapping->block.size;
        heap_publish(heap, LARGE_BLOCK_ENDED, &mapping->block, time_ns);
        free(mapping->path);
        free(mapping);
    }
}

/* The kernel maps and unmaps whole pages, but the break moves by bytes. */
static uint64_t range_end(const struct heap *heap, uint64_t address, uint64_t length,
                          uint64_t flags)
{
    uint64_t end = address + length;
    uint64_t padding = flags & DUMP_MAP_BREAK ? 0 : -length % loader_page_size(heap->loader);
    return end + padding < end ? end : end + padding;
}

static void map(struct heap *heap, const struct record *record, uint64_t address, uint64_t length,
                uint32_t flags, char *path)
{
    uint64_t end = range_end(heap, address, length, flags);
    unmap(heap, address, end, record->context.time_ns, 0);
    if (flags & DUMP_MAP_ALLOCATOR || !length)
        return;
    struct block block = {
        .context = record->context,
        .address = address,
        .size = end - address,
        .chance = 1,
        .flags = flags | BLOCK_MAPPING,
        .site = heap_site_of(heap, &record->context),
    };
    if (flags & DUMP_MAP_BREAK)
        heap->now.resident.break_bytes += (double)block.size;
    put_piece(heap, &(struct mapping){block, path}, block.address, end);
    loader_add(heap->loader, METRIC_MAPPED, &record->context, block_weight(&block));
    heap_publish(heap, LARGE_BLOCK_BEGAN, &block, record->context.time_ns);
}

static void remap(struct heap *heap, const struct record *record)
{
    uint64_t start = record->remap.old_address;
    uint32_t flags = (uint16_t)record->remap.flags | BLOCK_RESIZED;
    const struct mapping *old = mapping_of(range_map_holding(&heap->now.mappings, start));
    AUTO_FREE char *path = old && old->path ? xstrdup(old->path) : NULL;
    if (old)
        flags |= old->block.flags & (DUMP_MAP_FILE | DUMP_MAP_SHARED | DUMP_MAP_NO_ACCESS);
    if (!(flags & DUMP_MAP_KEEP_OLD))
        unmap(heap, start, range_end(heap, start, record->remap.old_length, 0),
              record->context.time_ns, 0);
    map(heap, record, record->remap.address, record->remap.length, flags, path);
}

void heap_mappings_record(struct heap *heap, const struct record *record)
{
    if (record->kind == DUMP_MAP) {
        const struct map_record *fields = &record->map;
        AUTO_FREE char *path = fields->path.length ? dump_bytes_to_string(fields->path) : NULL;
        map(heap, record, fields->address, fields->length, (uint16_t)fields->flags, path);
    } else if (record->kind == DUMP_REMAP) {
        remap(heap, record);
    } else {
        uint64_t address = record->unmap.address, length = record->unmap.length;
        const struct block *first = heap_mapping_at(heap, address);
        uint64_t end = range_end(heap, address, length, first ? first->flags : 0);
        if (heap->now.has_pools)
            heap_pools_end_within(heap, address, end - address, record->context.time_ns);
        unmap(heap, address, end, record->context.time_ns, 0);
    }
}

void heap_mappings_end(struct heap *heap)
{
    unmap(heap, 0, UINT64_MAX, heap->now.process->end_ns, BLOCK_AT_EXIT);
    range_map_deinit(&heap->now.mappings);
}

const struct block *heap_mapping_at(const struct heap *heap, uint64_t address)
{
    const struct mapping *mapping = mapping_of(range_map_holding(&heap->now.mappings, address));
    return mapping ? &mapping->block : NULL;
}

const char *heap_mapped_path(const struct heap *heap, const struct block *mapping)
{
    const struct range *range = range_map_holding(&heap->now.mappings, mapping->address);
    return range ? mapping_of(range)->path : NULL;
}
