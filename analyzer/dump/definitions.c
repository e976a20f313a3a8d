/* Collects a dump's definitions from its chunks, and builds its threads and notes. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

enum family {
    FAMILY_STACKS,
    FAMILY_MODULES,
    FAMILY_THREADS,
    FAMILY_NOTES,
    FAMILY_OTHERS,
    FAMILY_COUNT,
};

static enum family family_of(unsigned kind)
{
    switch (kind) {
    case DUMP_STACK:
        return FAMILY_STACKS;
    case DUMP_MODULE:
    case DUMP_MODULE_END:
    case DUMP_MODULE_IMAGE:
        return FAMILY_MODULES;
    case DUMP_THREAD_START:
    case DUMP_THREAD_NAME:
    case DUMP_THREAD_END:
        return FAMILY_THREADS;
    case DUMP_TEXT:
        return FAMILY_NOTES;
    default:
        return FAMILY_OTHERS;
    }
}

/* Stacks and threads are strewn over the whole file: going back to them would map all of it. */
static bool is_copied(enum family family)
{
    return family == FAMILY_STACKS || family == FAMILY_THREADS;
}

static void list_add(struct dump *dump, struct definition_list *list, const struct scan *scan)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) =
        (struct dump_definition){scan->kind, dump_time_ns(dump, scan->timestamp), scan->fields,
                                 scan->fields.next - dump->bytes};
    if (!is_copied(family_of(scan->kind)))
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
    for (size_t i = 0; i < dump->span_count; i++) {
        const struct dump_span *span = &dump->spans[i];
        if (!(span->flags & DUMP_CHUNK_DEFINITIONS))
            continue;
        dump_pass_chunk(dump, span);
        for (struct scan scan = scan_begin(dump, span); scan_next(&scan, dump);) {
            if (scan.kind < DUMP_FIRST_EVENT)
                list_add(dump, &lists[family_of(scan.kind)], &scan);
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

static void build_notes(struct dump *dump, const struct definition_list *records)
{
    dump->texts = xcalloc(records->count, sizeof(*dump->texts));
    for (size_t i = 0; i < records->count; i++) {
        struct cursor fields = records->items[i].fields;
        uint64_t kind = cursor_field(&fields);
        struct cursor text = cursor_text(&fields);
        size_t length = cursor_left(&text);
        if (fields.failed || length > DUMP_MAX_TEXT) {
            dump_mark_damaged(dump, records->items[i].offset, "a text is malformed");
            continue;
        }
        char *copy = memcpy(xcalloc(length + 1, 1), text.next, length);
        dump->texts[dump->text_count++] = (struct dump_text){kind, copy, length};
    }
}

static void thread_read_start(const struct dump *dump, struct dump_thread *thread,
                              struct cursor *fields)
{
    thread->tid = cursor_field(fields);
    thread->creator = dump_thread(dump, cursor_field(fields));
    thread->creator_stack = dump_stack(dump, cursor_field(fields));
    thread->routine = cursor_field(fields);
    thread->stack_low = cursor_field(fields);
    thread->stack_high = cursor_field(fields);
}

static void thread_read_name(struct dump_thread *thread, struct cursor *fields)
{
    struct cursor name = cursor_text(fields);
    fields->failed |= cursor_left(&name) > DUMP_MAX_TEXT;
    if (fields->failed)
        return;
    free(thread->name);
    thread->name = xstrndup((const char *)name.next, cursor_left(&name));
}

static void thread_read_end(struct dump_thread *thread, struct cursor *fields)
{
    thread->cpu_ns = cursor_field(fields);
    thread->usage.minor_faults = cursor_field(fields);
    thread->usage.major_faults = cursor_field(fields);
    thread->usage.user_ns = cursor_field(fields);
    thread->usage.kernel_ns = cursor_field(fields);
    thread->usage.voluntary_switches = cursor_field(fields);
    thread->usage.involuntary_switches = cursor_field(fields);
    thread->runnable_ns = cursor_field(fields);
}

/* Gives every thread its index first, so that a creator is known wherever its record stands. */
static void number_threads(struct dump *dump, const struct definition_list *records)
{
    size_t capacity = 0;
    *ARRAY_PUSH(dump->threads, dump->thread_count, capacity) =
        (struct dump_thread){.start_ns = dump->offset_ns, .end_ns = DUMP_NEVER};
    for (size_t i = 0; i < records->count; i++) {
        struct cursor fields = records->items[i].fields;
        uint64_t id = cursor_field(&fields);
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
        const struct dump_definition *record = &records->items[i];
        struct cursor fields = record->fields;
        uint32_t index = dump_thread(dump, cursor_field(&fields));
        struct dump_thread *thread = &dump->threads[index];
        if (index == 0) {
            fields.failed = true;
        } else if (record->kind == DUMP_THREAD_START) {
            thread_read_start(dump, thread, &fields);
            /* A creator starts first. Holding to that keeps a chain of creators from looping. */
            if (thread->creator >= index)
                thread->creator = 0;
        } else if (record->kind == DUMP_THREAD_NAME) {
            thread_read_name(thread, &fields);
        } else {
            thread->end_ns = record->time_ns;
            thread_read_end(thread, &fields);
        }
        if (fields.failed)
            dump_mark_damaged(dump, record->offset, "a thread's record is malformed");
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
    build_notes(dump, &lists[FAMILY_NOTES]);
    dump->definitions = lists[FAMILY_OTHERS].items;
    dump->definition_count = lists[FAMILY_OTHERS].count;
    for (enum family family = 0; family < FAMILY_OTHERS; family++) {
        free(lists[family].items);
        free(lists[family].copies);
    }
}
