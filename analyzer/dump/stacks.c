/* Builds a dump's tree of stacks. Ids may have gaps, so nodes get indexes of their own. */
#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

/* The frames, plus DUMP_FRAME_SKIPPED and DUMP_FRAME_TRUNCATED. */
enum {
    MAX_NODE_DEPTH = DUMP_MAX_DEPTH + 2
};

/* Sorting by first id puts every parent before its children. */
struct ordered_record {
    uint64_t first_id;
    const struct dump_definition *record;
};

static int compare_first_ids(const void *left, const void *right)
{
    const struct ordered_record *a = left, *b = right;
    return a->first_id != b->first_id ? COMPARE(a->first_id, b->first_id)
                                      : COMPARE(a->record, b->record);
}

static enum dump_stack node_add(struct dump *dump, size_t *capacity, struct dump_node node)
{
    node.depth = dump->node_count ? dump->nodes[node.parent].depth + 1 : 0;
    *ARRAY_PUSH(dump->nodes, dump->node_count, *capacity) = node;
    return dump->node_count - 1;
}

static void set_id(struct dump *dump, uint64_t id, enum dump_stack stack)
{
    if (id < dump->low_stack_limit)
        dump->low_stack_ids[id] = stack;
    else
        id_map_put(&dump->high_stack_ids, id, 0, stack);
}

/* The node of a parent that may be in a part of the file that is lost. */
static enum dump_stack parent_node(struct dump *dump, size_t *capacity, uint64_t id)
{
    enum dump_stack parent = dump_stack(dump, id);
    return parent || !id
               ? parent
               : node_add(dump, capacity, (struct dump_node){.address = DUMP_FRAME_TRUNCATED});
}

/* A ring's frames come in any order, and may come twice. */
static void add_ring_frames(struct dump *dump, size_t *capacity)
{
    struct id_map places = {0};
    AUTO_FREE uint32_t *path = xcalloc(dump->frame_count, sizeof(*path));
    AUTO_FREE bool *is_seen = xcalloc(dump->frame_count, sizeof(*is_seen));
    for (size_t i = 0; i < dump->frame_count; i++) {
        if (dump->frames[i].id)
            id_map_put(&places, dump->frames[i].id, 0, i + 1);
    }
    for (size_t i = 0; i < dump->frame_count; i++) {
        size_t length = 0;
        for (uint32_t place = id_map_find(&places, dump->frames[i].id, 0);
             place && !is_seen[place - 1];
             place = id_map_find(&places, dump->frames[place - 1].parent_id, 0)) {
            is_seen[place - 1] = true;
            path[length++] = place - 1;
        }
        while (length > 0) {
            const struct retired_frame_record *frame = &dump->frames[path[--length]];
            struct dump_node node = {frame->address, dump_time_ns(dump, frame->timestamp),
                                     .parent = parent_node(dump, capacity, frame->parent_id)};
            if (dump->nodes[node.parent].depth < MAX_NODE_DEPTH)
                set_id(dump, frame->id, node_add(dump, capacity, node));
        }
    }
    id_map_deinit(&places);
    free(dump->frames);
    dump->frames = NULL;
    dump->frame_count = 0;
}

static bool add_frames(struct dump *dump, size_t *capacity,
                       const struct dump_definition *definition)
{
    struct record record;
    if (!dump_decode_definition(definition, &record))
        return false;
    uint64_t id = record.stack.first_id, parent_id = record.stack.parent_id;
    uint64_t count = record.stack.count;
    struct cursor frames = cursor_over(record.stack.frames.data, record.stack.frames.length);
    if (id <= parent_id || count > cursor_left(&frames) || id > UINT64_MAX - count ||
        dump->node_count + count >= INT32_MAX)
        return false;

    struct dump_node node = {.time_ns = definition->time_ns,
                             .parent = parent_node(dump, capacity, parent_id)};
    for (uint64_t i = 0; i < count; i++) {
        node.address += zigzag_decode(cursor_number(&frames));
        if (frames.failed || dump->nodes[node.parent].depth >= MAX_NODE_DEPTH ||
            dump_stack(dump, id + i))
            return false;
        node.parent = node_add(dump, capacity, node);
        set_id(dump, id + i, node.parent);
    }
    return true;
}

void dump_build_stacks(struct dump *dump, const struct definition_list *records)
{
    AUTO_FREE struct ordered_record *ordered = xcalloc(records->count, sizeof(*ordered));
    bool is_sorted = true;
    for (size_t i = 0; i < records->count; i++) {
        struct record record;
        dump_decode_definition(&records->items[i], &record);
        ordered[i] = (struct ordered_record){record.stack.first_id, &records->items[i]};
        /* A frame takes a byte or more. */
        dump->low_stack_limit += cursor_left(&records->items[i].fields);
        is_sorted &= i == 0 || ordered[i - 1].first_id < ordered[i].first_id;
    }
    if (!is_sorted)
        qsort(ordered, records->count, sizeof(*ordered), compare_first_ids);

    dump->low_stack_limit +=
        dump->frame_count * sizeof(struct dump_frame_cell) / sizeof(enum dump_stack);
    dump->low_stack_ids = xcalloc(dump->low_stack_limit, sizeof(*dump->low_stack_ids));
    size_t capacity = 0;
    node_add(dump, &capacity, (struct dump_node){0});
    add_ring_frames(dump, &capacity);
    for (size_t i = 0; i < records->count; i++) {
        if (!add_frames(dump, &capacity, ordered[i].record))
            dump_mark_damaged(dump, ordered[i].record->offset, "a stack is malformed");
    }
}
