/* Collects a dump's definitions from its chunks, and builds its threads and notes. */
#include <obstack.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

#define obstack_chunk_alloc xmalloc
#define obstack_chunk_free free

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
static struct cursor keep_fields(const struct scan *scan, struct obstack *copies)
{
    enum family family = family_of(scan->kind);
    if (family != FAMILY_STACKS && family != FAMILY_THREADS)
        return scan->fields;
    size_t size = cursor_left(&scan->fields);
    const uint8_t *copy = obstack_copy(copies, scan->fields.next, size);
    return (struct cursor){copy, copy + size, false};
}

static void collect(struct dump *dump, struct obstack *copies,
                    struct definition_list lists[FAMILY_COUNT])
{
    for (size_t i = 0; i < dump->span_count; i++) {
        const struct dump_span *span = &dump->spans[i];
        if (!(span->flags & DUMP_CHUNK_DEFINITIONS))
            continue;
        dump_pass_chunk(dump, span);
        for (struct scan scan = scan_begin(dump, span); scan_next(&scan, dump);) {
            if (scan.kind >= DUMP_FIRST_EVENT)
                continue;
            struct definition_list *list = &lists[family_of(scan.kind)];
            *ARRAY_PUSH(list->items, list->count, list->capacity) = (struct dump_definition){
                scan.kind, dump_time_ns(dump, scan.tick), keep_fields(&scan, copies),
                scan.fields.next - dump->bytes};
        }
    }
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
    dump->notes = xcalloc(records->count, sizeof(*dump->notes));
    for (size_t i = 0; i < records->count; i++) {
        struct cursor fields = records->items[i].fields;
        uint64_t kind = cursor_field(&fields);
        struct cursor text = cursor_text(&fields);
        size_t length = cursor_left(&text);
        if (fields.failed || length > DUMP_MAX_TEXT) {
            dump_note_damage(dump, records->items[i].offset, "a text is malformed");
            continue;
        }
        char *copy = memcpy(xcalloc(length + 1, 1), text.next, length);
        dump->notes[dump->note_count++] = (struct dump_note){kind, copy, length};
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
            dump_note_damage(dump, record->offset, "a thread's record is malformed");
    }
}

void dump_read_definitions(struct dump *dump)
{
    struct definition_list lists[FAMILY_COUNT] = {0};
    struct obstack copies;
    obstack_init(&copies);
    collect(dump, &copies, lists);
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
    for (enum family family = 0; family < FAMILY_OTHERS; family++)
        free(lists[family].items);
    obstack_free(&copies, NULL);
}
