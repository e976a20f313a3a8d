/*
 * Chunks are taken in one at a time, not merged by time. For each key, such as an address or a
 * thread, the record with the latest timestamp decides whether it is in force.
 */
#include "analyzer/dump/checkpoint.h"

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

enum {
    /* Ended entries are dropped when the table has doubled, and has grown by at least this. */
    MIN_GROWTH = 1024,
};

struct entry {
    struct restated record; /* the latest that put it in force */
    uint8_t *fields;        /* of that record, unless it is of the heap */
    uint64_t key;
    uint64_t changed; /* a timestamp */
    uint32_t changed_by;
    bool is_in_force;
};

struct known_frame {
    struct retired_frame_record frame;
    uint64_t last_window; /* that needed it */
};

struct dump_checkpoint {
    struct chunk_index index;
    uint64_t cut;
    uint64_t windows;
    uint64_t definitions; /* numbers those that never end */

    struct entry *entries;
    size_t entry_count;
    size_t entry_capacity;
    size_t entries_left; /* when ended ones were last dropped */
    struct id_map entry_ids;

    struct known_frame *frames;
    size_t frame_count;
    size_t frame_capacity;
    struct id_map frame_ids;
};

/* A record that is being taken in. */
struct passing {
    struct dump_checkpoint *checkpoint;
    uint32_t writer;
    struct scan scan;
    struct new_context_record context;
};

struct dump_checkpoint *dump_checkpoint_create(void)
{
    return xcalloc(1, sizeof(struct dump_checkpoint));
}

static void checkpoint_clear(struct dump_checkpoint *checkpoint)
{
    chunk_index_deinit(&checkpoint->index);
    for (size_t i = 0; i < checkpoint->entry_count; i++)
        free(checkpoint->entries[i].fields);
    free(checkpoint->entries);
    free(checkpoint->frames);
    id_map_deinit(&checkpoint->entry_ids);
    id_map_deinit(&checkpoint->frame_ids);
    *checkpoint = (struct dump_checkpoint){0};
}

void dump_checkpoint_destroy(struct dump_checkpoint *checkpoint)
{
    if (checkpoint)
        checkpoint_clear(checkpoint);
    free(checkpoint);
}

struct chunk_index *checkpoint_index(struct dump_checkpoint *checkpoint, uint64_t cut)
{
    if (cut < checkpoint->cut)
        checkpoint_clear(checkpoint);
    checkpoint->cut = cut;
    return &checkpoint->index;
}

/* At a tie a writer keeps its own order, and between writers an end comes first, as in a replay. */
static struct entry *change(const struct passing *now, unsigned kind, uint64_t key,
                            bool is_in_force)
{
    struct dump_checkpoint *checkpoint = now->checkpoint;
    uint32_t id = id_map_intern(&checkpoint->entry_ids, key, kind);
    if (id > checkpoint->entry_count)
        *ARRAY_PUSH(checkpoint->entries, checkpoint->entry_count, checkpoint->entry_capacity) =
            (struct entry){.record.kind = kind, .key = key};
    struct entry *entry = &checkpoint->entries[id - 1];
    uint64_t timestamp = now->scan.timestamp;
    if (timestamp > entry->changed ||
        (timestamp == entry->changed && (is_in_force || entry->changed_by == now->writer))) {
        entry->changed = timestamp;
        entry->changed_by = now->writer;
        entry->is_in_force = is_in_force;
    }
    return entry;
}

static void put_in_force(const struct passing *now, unsigned kind, uint64_t key)
{
    const struct scan *scan = &now->scan;
    struct entry *entry = change(now, kind, key, true);
    if (scan->timestamp < entry->record.timestamp)
        return;
    entry->record =
        (struct restated){scan->timestamp, now->context.thread, now->context.region, .kind = kind};
    if (kind == DUMP_ALLOC) {
        entry->record.block =
            (struct kept_block_record){scan->stack_id, scan->address, .size = scan->size};
        return;
    }
    size_t length = entry->record.length = cursor_left(&scan->fields);
    free(entry->fields);
    entry->fields = memcpy(xmalloc(length + 1), scan->fields.next, length);
}

static void add_stack(const struct passing *now, const struct stack_record *stack)
{
    struct dump_checkpoint *checkpoint = now->checkpoint;
    struct cursor addresses = cursor_over(stack->frames.data, stack->frames.length);
    struct retired_frame_record frame = {.id = stack->parent_id, .timestamp = now->scan.timestamp};
    for (uint64_t i = 0; i < stack->count && checkpoint->frame_count < INT32_MAX; i++) {
        frame.parent_id = frame.id;
        frame.id = stack->first_id + i;
        frame.address += zigzag_decode(cursor_number(&addresses));
        if (addresses.failed)
            return;
        *ARRAY_PUSH(checkpoint->frames, checkpoint->frame_count, checkpoint->frame_capacity) =
            (struct known_frame){.frame = frame};
        id_map_put(&checkpoint->frame_ids, frame.id, 0, checkpoint->frame_count);
    }
}

static bool decode(const struct scan *scan, struct record *record)
{
    return dump_decode_definition(&(struct dump_definition){scan->kind, .fields = scan->fields},
                                  record);
}

static void take_in_decoded(struct passing *now, const struct record *record)
{
    switch (record->kind) {
    case DUMP_CONTEXT:
        now->context = record->new_context;
        break;
    case DUMP_STACK:
        add_stack(now, &record->stack);
        break;
    case DUMP_THREAD_START:
        put_in_force(now, DUMP_THREAD_START, record->thread_start.thread);
        break;
    case DUMP_THREAD_NAME:
        put_in_force(now, DUMP_THREAD_NAME, record->thread_name.thread);
        break;
    case DUMP_THREAD_END:
        change(now, DUMP_THREAD_START, record->thread_end.thread, false);
        change(now, DUMP_THREAD_NAME, record->thread_end.thread, false);
        break;
    case DUMP_REALLOC_FAILED:
        change(now, DUMP_ALLOC, record->realloc_failed.address, true);
        break;
    case DUMP_MAP:
        if (record->map.path.length)
            put_in_force(now, DUMP_MAP, record->map.address);
        break;
    case DUMP_UNMAP:
        change(now, DUMP_MAP, record->unmap.address, false);
        break;
    case DUMP_RECORDING:
        put_in_force(now, DUMP_RECORDING, 0);
        break;
    case DUMP_PROGRAM:
    case DUMP_REAPED:
        break;
    default:
        if (record->kind < DUMP_FIRST_EVENT)
            put_in_force(now, record->kind, now->checkpoint->definitions++);
    }
}

static void take_in_record(struct passing *now, bool is_new)
{
    unsigned kind = now->scan.kind;
    struct record record;
    if (!is_new && kind != DUMP_CONTEXT)
        return;
    if (kind >= DUMP_FREE)
        change(now, DUMP_ALLOC, now->scan.address, false);
    else if (kind >= DUMP_ALLOC)
        put_in_force(now, DUMP_ALLOC, now->scan.address);
    else if (decode(&now->scan, &record))
        take_in_decoded(now, &record);
}

static void take_in_chunk(struct dump_checkpoint *checkpoint, struct dump_source source,
                          struct indexed_chunk *chunk)
{
    const struct dump_chunk *header = &chunk->header;
    struct dump_chunk_data data = {0, header->start_timestamp, .length = header->used};
    AUTO_FREE uint8_t *bytes = xmalloc(data.length);
    if (!source_read(source, chunk->offset + sizeof(*header), bytes, data.length))
        return;
    struct dump *dump = source.dump;
    dump->bytes = bytes;
    struct passing now = {checkpoint, header->writer, .scan = scan_begin(dump, &data)};
    while (scan_next(&now.scan, dump) && now.scan.timestamp < checkpoint->cut) {
        uint32_t end = now.scan.rest.next - bytes;
        bool is_new = end > chunk->passed;
        take_in_record(&now, is_new);
        chunk->passed = is_new ? end : chunk->passed;
    }
    dump->bytes = NULL;
}

/* All records before `timestamp` have been taken in, so no earlier one can revive these. */
static void drop_ended(struct dump_checkpoint *checkpoint, uint64_t timestamp)
{
    if (checkpoint->entry_count < 2 * checkpoint->entries_left + MIN_GROWTH)
        return;
    id_map_deinit(&checkpoint->entry_ids);
    size_t count = 0;
    for (size_t i = 0; i < checkpoint->entry_count; i++) {
        struct entry entry = checkpoint->entries[i];
        /* The margin is for a realloc, whose free may yet be undone. */
        if (!entry.is_in_force && entry.changed + DUMP_SHORT_LIFE < timestamp) {
            free(entry.fields);
            continue;
        }
        checkpoint->entries[count++] = entry;
        id_map_put(&checkpoint->entry_ids, entry.key, entry.record.kind, count);
    }
    checkpoint->entry_count = checkpoint->entries_left = count;
}

static int compare_starts(const void *left, const void *right)
{
    const struct indexed_chunk *a = *(struct indexed_chunk *const *)left;
    const struct indexed_chunk *b = *(struct indexed_chunk *const *)right;
    return a->header.start_timestamp != b->header.start_timestamp
               ? COMPARE(a->header.start_timestamp, b->header.start_timestamp)
               : COMPARE(a, b);
}

void checkpoint_advance(struct dump_checkpoint *checkpoint, struct dump_source source)
{
    const struct chunk_index *index = &checkpoint->index;
    AUTO_FREE struct indexed_chunk **due = xcalloc(index->count, sizeof(*due));
    size_t count = 0;
    for (size_t i = 0; i < index->count; i++) {
        const struct dump_chunk *header = &index->chunks[i]->header;
        if (chunk_is_sequential(header) && header->start_timestamp < checkpoint->cut &&
            index->chunks[i]->passed < header->used)
            due[count++] = index->chunks[i];
    }
    qsort(due, count, sizeof(*due), compare_starts);
    for (size_t i = 0; i < count; i++) {
        drop_ended(checkpoint, due[i]->header.start_timestamp);
        take_in_chunk(checkpoint, source, due[i]);
    }
    drop_ended(checkpoint, checkpoint->cut);
}

void checkpoint_restate(const struct dump_checkpoint *checkpoint, struct ring_copy *copy)
{
    for (size_t i = 0; i < checkpoint->entry_count; i++) {
        const struct entry *entry = &checkpoint->entries[i];
        struct restated record = entry->record;
        /* A failed realloc may name a block that was never recorded. */
        if (!entry->is_in_force || (!entry->fields && !record.block.address))
            continue;
        record.offset = copy->fields.count;
        if (entry->fields)
            memcpy(byte_list_extend(&copy->fields, record.length), entry->fields, record.length);
        *ARRAY_PUSH(copy->records, copy->record_count, copy->record_capacity) = record;
    }
}

static void add_frames_of(struct dump_checkpoint *checkpoint, struct ring_copy *copy, uint64_t id)
{
    struct dump *dump = copy->dump;
    for (uint32_t place; (place = id_map_find(&checkpoint->frame_ids, id, 0));) {
        struct known_frame *known = &checkpoint->frames[place - 1];
        if (known->last_window == checkpoint->windows)
            return;
        known->last_window = checkpoint->windows;
        *ARRAY_PUSH(dump->frames, dump->frame_count, copy->frame_capacity) = known->frame;
        id = known->frame.parent_id;
    }
}

void checkpoint_add_frames(struct dump_checkpoint *checkpoint, struct ring_copy *copy)
{
    struct dump *dump = copy->dump;
    checkpoint->windows++;
    for (size_t i = 0; checkpoint->frame_count && i < dump->chunk_count; i++) {
        for (struct scan scan = scan_begin(dump, &dump->chunks[i]); scan_next(&scan, dump);) {
            if (scan.kind < DUMP_FREE)
                add_frames_of(checkpoint, copy,
                              scan.kind >= DUMP_ALLOC ? scan.stack_id
                                                      : dump_named_stack(scan.kind, scan.fields));
        }
    }
}
