/* Collects a dump's definitions from its chunks, and builds its threads and texts. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

/* Kinds that are processed together. FAMILY_OTHERS stay encoded in dump.definitions. */
enum family {
    FAMILY_OTHERS,
    FAMILY_STACKS,
    FAMILY_MODULES,
    FAMILY_THREADS,
    FAMILY_TEXTS,
    FAMILY_COUNT,
};

static const enum family family_of[DUMP_FIRST_EVENT] = {
    [DUMP_STACK] = FAMILY_STACKS,         [DUMP_MODULE] = FAMILY_MODULES,
    [DUMP_MODULE_END] = FAMILY_MODULES,   [DUMP_MODULE_IMAGE] = FAMILY_MODULES,
    [DUMP_THREAD_START] = FAMILY_THREADS, [DUMP_THREAD_NAME] = FAMILY_THREADS,
    [DUMP_THREAD_END] = FAMILY_THREADS,   [DUMP_TEXT] = FAMILY_TEXTS,
};

/* Stacks and threads are spread over the whole file, so reading them later would page it all in. */
static bool is_copied(enum family family)
{
    return family == FAMILY_STACKS || family == FAMILY_THREADS;
}

static void list_add(struct dump *dump, struct definition_list *list, const struct scan *scan)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) =
        (struct dump_definition){scan->kind, dump_time_ns(dump, scan->timestamp), scan->fields,
                                 scan->fields.next - dump->bytes};
    if (!is_copied(family_of[scan->kind]))
        return;
    size_t size = cursor_left(&scan->fields);
    list->copies = array_reserve(list->copies, 1, list->copied + size, &list->copy_capacity);
    memcpy(list->copies + list->copied, scan->fields.next, size);
    list->copied += size;
}

static void list_use_copies(struct definition_list *list)
{
    const uint8_t *next = list->copies;
    for (size_t i = 0; list->copies && i < list->count; i++) {
        struct cursor *fields = &list->items[i].fields;
        *fields = (struct cursor){next, next + cursor_left(fields), false};
        next = fields->end;
    }
}

static void collect(struct dump *dump, struct definition_list lists[FAMILY_COUNT])
{
    for (size_t i = 0; i < dump->chunk_count; i++) {
        const struct dump_chunk_data *chunk = &dump->chunks[i];
        if (!(chunk->flags & DUMP_CHUNK_DEFINITIONS))
            continue;
        dump_will_read(dump, chunk);
        for (struct scan scan = scan_begin(dump, chunk); scan_next(&scan, dump);) {
            if (scan.kind < DUMP_FIRST_EVENT && scan.kind != DUMP_RETIRED &&
                scan.kind != DUMP_RETIRED_FRAME)
                list_add(dump, &lists[family_of[scan.kind]], &scan);
            scan_skip_heap_records(&scan);
        }
    }
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        list_use_copies(&lists[family]);
}

static int compare_by_time(const void *left, const void *right)
{
    const struct dump_definition *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return COMPARE(a->time_ns, b->time_ns);
    return COMPARE(a->offset, b->offset);
}

static void build_texts(struct dump *dump, const struct definition_list *records)
{
    dump->texts = xcalloc(records->count, sizeof(*dump->texts));
    for (size_t i = 0; i < records->count; i++) {
        struct record record;
        if (!dump_decode_definition(&records->items[i], &record)) {
            dump_mark_damaged(dump, records->items[i].offset, "a text is malformed");
            continue;
        }
        struct dump_bytes text = record.text.text;
        char *copy = memcpy(xcalloc(text.length + 1, 1), text.data, text.length);
        dump->texts[dump->text_count++] = (struct dump_text){record.text.kind, copy, text.length};
    }
}

static uint64_t thread_id_of(const struct record *record)
{
    return record->kind == DUMP_THREAD_START  ? record->thread_start.thread
           : record->kind == DUMP_THREAD_NAME ? record->thread_name.thread
                                              : record->thread_end.thread;
}

static void start_thread(struct dump *dump, uint32_t index, const struct thread_start_record *start)
{
    struct dump_thread *thread = &dump->threads[index];
    uint32_t creator = dump_thread(dump, start->creator);
    thread->tid = start->tid;
    /* A creator starts first. Enforcing that keeps a chain of creators from looping. */
    thread->creator = creator < index ? creator : 0;
    thread->creator_stack = dump_stack(dump, start->creator_stack);
    thread->routine = start->routine;
    thread->stack_low = start->stack_low;
    thread->stack_high = start->stack_high;
}

/* Numbers all threads first, so that a record can refer to a creator that is defined later. */
static void number_threads(struct dump *dump, const struct definition_list *records)
{
    size_t capacity = 0;
    *ARRAY_PUSH(dump->threads, dump->thread_count, capacity) =
        (struct dump_thread){.start_ns = dump->offset_ns, .end_ns = DUMP_NEVER};
    for (size_t i = 0; i < records->count; i++) {
        struct record record;
        dump_decode_definition(&records->items[i], &record);
        uint64_t id = thread_id_of(&record);
        if (id == 0 || dump_thread(dump, id))
            continue;
        id_map_put(&dump->thread_ids, id, 0, dump->thread_count);
        *ARRAY_PUSH(dump->threads, dump->thread_count, capacity) =
            (struct dump_thread){.start_ns = records->items[i].time_ns, .end_ns = DUMP_NEVER};
    }
}

static void build_threads(struct dump *dump, const struct definition_list *records)
{
    number_threads(dump, records);
    for (size_t i = 0; i < records->count; i++) {
        const struct dump_definition *definition = &records->items[i];
        struct record record;
        bool is_valid = dump_decode_definition(definition, &record);
        uint32_t index = dump_thread(dump, thread_id_of(&record));
        struct dump_thread *thread = &dump->threads[index];
        if (index == 0) {
            is_valid = false;
        } else if (record.kind == DUMP_THREAD_START) {
            start_thread(dump, index, &record.thread_start);
        } else if (record.kind == DUMP_THREAD_END) {
            thread->end_ns = definition->time_ns;
            thread->cpu_ns = record.thread_end.cpu_ns;
            thread->usage = USAGE_OF(record.thread_end);
            if (thread->start_ns >= dump->begin_ns)
                thread->runnable_ns = record.thread_end.runnable_ns;
        } else if (is_valid) {
            free(thread->name);
            thread->name = dump_bytes_to_string(record.thread_name.name);
        }
        if (!is_valid)
            dump_mark_damaged(dump, definition->offset, "a thread's record is malformed");
    }
}

void dump_read_definitions(struct dump *dump)
{
    struct definition_list lists[FAMILY_COUNT] = {0};
    collect(dump, lists);
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (family != FAMILY_STACKS && lists[family].count)
            qsort(lists[family].items, lists[family].count, sizeof(struct dump_definition),
                  compare_by_time);
    }
    dump_build_stacks(dump, &lists[FAMILY_STACKS]);
    dump_build_modules(dump, &lists[FAMILY_MODULES]);
    build_threads(dump, &lists[FAMILY_THREADS]);
    build_texts(dump, &lists[FAMILY_TEXTS]);
    dump->definitions = lists[FAMILY_OTHERS].items;
    dump->definition_count = lists[FAMILY_OTHERS].count;
    for (enum family family = FAMILY_STACKS; family < FAMILY_COUNT; family++) {
        free(lists[family].items);
        free(lists[family].copies);
    }
}
