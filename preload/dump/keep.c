#include "preload/dump/keep.h"

#include "preload/dump/kept_frames.h"
#include "preload/dump/kept_heap.h"
#include "preload/dump/kept_mappings.h"
#include "preload/dump/kept_records.h"
#include "preload/dump/process.h"

enum {
    /* Definitions that never end may take this part of the table. Later ones expire like events. */
    PERMANENT_SHARE = 2,
    /* Live blocks may have frames in a module that is gone, so the last few of those stay. */
    UNLOADED_MODULES = 32,
    KIND_SHIFT = 58,
};

static struct key_table in_force = KEPT_INDEX(struct kept_record);
static _Atomic uint64_t permanent_bytes;
static _Atomic bool has_overflowed;

static struct {
    _Atomic unsigned count;
    _Atomic struct kept_record records[2 * UNLOADED_MODULES]; /* each module, and its end */
} unloaded;

/* A record that a source is writing. */
struct new_record {
    struct writer *writer;
    enum dump_kind kind;
    const void *fields;
};

/* Removes the record of a kind that is in force for a key from the index, and returns it. */
static struct kept_record take(enum dump_kind kind, uint64_t key)
{
    struct kept_record record = {0};
    key_table_remove(&in_force, (uint64_t)kind << KIND_SHIFT ^ key, &record);
    return record;
}

static void end(const struct new_record *written, enum dump_kind kind, uint64_t key)
{
    kept_record_retire(written->writer, take(kind, key));
}

static bool append(const struct new_record *written)
{
    return writer_append(written->writer, written->kind, written->fields);
}

static struct kept_record add(const struct new_record *written, uint32_t stack)
{
    struct record_origin origin = record_origin_of(written->writer);
    if (written->kind < DUMP_FIRST_EVENT)
        origin.timestamp = clock_timestamp(true);
    return kept_record_add(origin, written->kind, written->fields, stack);
}

static void put_in_force(enum dump_kind kind, uint64_t key, struct kept_record record)
{
    if (record.cell && !key_table_add(&in_force, (uint64_t)kind << KIND_SHIFT ^ key, &record))
        kept_record_drop(record);
}

/*
 * Writes a record that holds until the next of its kind and key, or until end(). `stack` is one
 * that it names, or 0. An event also goes to the ring; a definition only if the table is full.
 */
static bool keep(const struct new_record *written, uint64_t key, uint32_t stack)
{
    end(written, written->kind, key);
    if (written->kind >= DUMP_FIRST_EVENT && !append(written))
        return false;
    struct kept_record record = add(written, stack);
    put_in_force(written->kind, key, record);
    return record.cell || written->kind >= DUMP_FIRST_EVENT || append(written);
}

static bool keep_for_ever(const struct new_record *written)
{
    struct kept_record record = {0};
    if (permanent_bytes < kept_records_capacity() / PERMANENT_SHARE)
        record = add(written, 0);
    else
        dump_count_loss(DUMP_LOSS_KEPT);
    if (record.cell)
        permanent_bytes += kept_record_size(record);
    else
        has_overflowed = true;
    return record.cell || append(written);
}

bool keep_has_overflowed(void)
{
    return has_overflowed;
}

static bool put_thread_start(const struct new_record *written)
{
    const struct thread_start_record *start = written->fields;
    return keep(written, start->thread, start->creator_stack);
}

/* For a kind whose first field is its key. */
static bool put_by_first_field(const struct new_record *written)
{
    return keep(written, *(const uint64_t *)written->fields, 0);
}

/* For a kind of which only the latest record matters. */
static bool put_latest(const struct new_record *written)
{
    return keep(written, 0, 0);
}

/*
 * A thread may name its last stack of a kind again after days, without walking it: as it stays
 * blocked, or for the remainder of its time and faults when it ends.
 */
enum last_stack {
    LAST_WAIT,
    LAST_CPU,
    LAST_FAULT_EVENT,
    LAST_FAULT_COUNTED,
    LAST_STACK_KINDS,
};

static void hold_last_stack(uint32_t thread, enum last_stack which, uint32_t stack)
{
    /* No record of this kind is put in force, so its keys are free for this. */
    const uint64_t key = (uint64_t)DUMP_CPU << KIND_SHIFT ^ (uint64_t)which << 32 ^ thread;
    struct kept_record held = {0};
    if (key_table_find(&in_force, key, &held) && held.stack == stack)
        return;
    bool is_held = kept_frames_hold(stack);
    if (key_table_remove(&in_force, key, &held))
        kept_frames_release(held.stack);
    if (is_held && !key_table_add(&in_force, key, &(struct kept_record){.stack = stack}))
        kept_frames_release(stack);
}

static bool put_sample(const struct new_record *written, enum last_stack which, uint32_t stack)
{
    if (stack)
        hold_last_stack((uint32_t)written->writer->context, which, stack);
    return append(written);
}

static bool put_wait(const struct new_record *written)
{
    return put_sample(written, LAST_WAIT, ((const struct wait_record *)written->fields)->stack);
}

static bool put_cpu(const struct new_record *written)
{
    return put_sample(written, LAST_CPU, ((const struct cpu_record *)written->fields)->stack);
}

static bool put_fault(const struct new_record *written)
{
    const struct fault_record *fault = written->fields;
    bool is_counted = fault->flags & DUMP_SAMPLE_COUNTED;
    return put_sample(written, is_counted ? LAST_FAULT_COUNTED : LAST_FAULT_EVENT, fault->stack);
}

static bool put_thread_end(const struct new_record *written)
{
    uint32_t thread = ((const struct thread_end_record *)written->fields)->thread;
    end(written, DUMP_THREAD_START, thread);
    end(written, DUMP_THREAD_NAME, thread);
    for (enum last_stack which = 0; which < LAST_STACK_KINDS; which++)
        hold_last_stack(thread, which, 0);
    return append(written);
}

static bool put_module_end(const struct new_record *written)
{
    uint64_t start = ((const struct module_end_record *)written->fields)->start;
    const struct kept_record pair[] = {take(DUMP_MODULE, start), add(written, 0)};
    size_t place = unloaded.count++ % UNLOADED_MODULES;
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        kept_record_retire(written->writer,
                           atomic_exchange(&unloaded.records[2 * place + i], pair[i]));
    return pair[1].cell || append(written);
}

/* A watched range needs its first record and its latest. */
static bool put_resident(const struct new_record *written)
{
    const struct resident_record *resident = written->fields;
    uint64_t first = resident->address * 2, latest = first + 1;
    if (resident->when == DUMP_RESIDENT_AT_SNAPSHOT)
        return keep(written, latest, 0);
    end(written, DUMP_RESIDENT, latest);
    if (resident->when == DUMP_RESIDENT_AT_BEGIN)
        return keep(written, first, 0);
    end(written, DUMP_RESIDENT, first);
    return append(written);
}

static bool put_mapping_change(const struct new_record *written)
{
    bool is_written = append(written);
    kept_mappings_change(written->writer, written->kind, written->fields);
    return is_written;
}

static bool put_status(const struct new_record *written)
{
    kept_heap_note_resident(written->writer,
                            ((const struct status_record *)written->fields)->resident);
    return append(written);
}

/* The kinds that need more than the default. To add one, choose or write its function. */
static bool (*const put_by_kind[DUMP_KIND_LIMIT])(const struct new_record *written) = {
    [DUMP_MODULE] = put_by_first_field,
    [DUMP_MODULE_END] = put_module_end,
    [DUMP_THREAD_START] = put_thread_start,
    [DUMP_THREAD_NAME] = put_by_first_field,
    [DUMP_THREAD_END] = put_thread_end,
    [DUMP_PROGRAM] = append,
    [DUMP_REAPED] = append,
    [DUMP_CPU] = put_cpu,
    [DUMP_WAIT] = put_wait,
    [DUMP_FAULT] = put_fault,
    [DUMP_MAP] = put_mapping_change,
    [DUMP_UNMAP] = put_mapping_change,
    [DUMP_REMAP] = put_mapping_change,
    [DUMP_STATUS] = put_status,
    [DUMP_RECORDING] = put_latest,
    [DUMP_RESIDENT] = put_resident,
};

bool keep_put(struct writer *writer, enum dump_kind kind, const void *fields)
{
    const struct new_record written = {writer, kind, fields};
    if (put_by_kind[kind])
        return put_by_kind[kind](&written);
    return kind < DUMP_FIRST_EVENT ? keep_for_ever(&written) : append(&written);
}

bool keep_start(void)
{
    in_force.used_levels = 0;
    permanent_bytes = 0;
    has_overflowed = false;
    for (size_t i = 0; i < COUNT_OF(unloaded.records); i++)
        unloaded.records[i] = (struct kept_record){0};
    kept_mappings_start();
    return kept_frames_start() && kept_records_start() && kept_heap_start();
}

void keep_give_scratch(void)
{
    kept_frames_give_scratch();
    kept_records_give_scratch();
}
