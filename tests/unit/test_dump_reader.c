/* Seeded properties of the reader: what was written comes back in order, and damage is survived. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/replay.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/synthetic_dump.h"

enum {
    SEEDS = 60,
    MAX_WRITERS = 6,
    STACKS = 40,
    CODE_START = 0x400000,
};

static const enum dump_kind kinds[] = {DUMP_CPU,   DUMP_WAIT, DUMP_FAULT,          DUMP_MAP,
                                       DUMP_ALLOC, DUMP_FREE, DUMP_FREE_TEMPORARY, DUMP_REALLOC,
                                       DUMP_UNMAP};

struct event {
    enum dump_kind kind;
    struct sample_context context;
    uint64_t address;
    uint64_t amount; /* ns, a count or bytes */
};

/* The events that were written, by time: no two share one. */
struct truth {
    struct event *events;
    size_t count;
    size_t capacity;
};

static void write_event(struct synthetic *dump, const struct event *event)
{
    uint64_t stack = event->context.stack;
    dump->now = event->context.time_ns;
    if (event->kind >= DUMP_ALLOC)
        synthetic_heap(dump, event->kind, event->address, stack, event->amount);
    else if (event->kind == DUMP_MAP)
        SYNTHETIC_RECORD(dump, DUMP_MAP, "/file", stack, event->address, event->amount, 0);
    else if (event->kind == DUMP_UNMAP)
        SYNTHETIC_RECORD(dump, DUMP_UNMAP, NULL, event->address, event->amount);
    else
        SYNTHETIC_RECORD(dump, event->kind, NULL, stack, event->amount, 0, event->address);
}

static void write_definitions(struct synthetic *dump, uint64_t *state, uint32_t writers)
{
    synthetic_begin_writer(dump, 0);
    SYNTHETIC_RECORD(dump, DUMP_TEXT, "app", DUMP_TEXT_COMMAND);
    SYNTHETIC_RECORD(dump, DUMP_MODULE, "/app", CODE_START, CODE_START + 30, 0, DUMP_MODULE_PROGRAM,
                     0, 0, 0);
    for (uint64_t id = 1; id <= STACKS; id++)
        SYNTHETIC_RECORD(dump, DUMP_STACK, NULL, id, synthetic_random(state) % id, 1,
                         (CODE_START + id) * 2);
    for (uint64_t thread = 1; thread <= writers; thread++)
        SYNTHETIC_RECORD(dump, DUMP_THREAD_START, NULL, thread, 100 + thread, thread - 1, 1);
    /* A kind of a later version. */
    SYNTHETIC_RECORD(dump, 100, "unknown", 1, 2, 3);
}

static struct event random_event(uint64_t *state, uint64_t after_ns, uint32_t writers)
{
    struct event event = {.kind = kinds[synthetic_random(state) % ARRAY_LENGTH(kinds)]};
    bool is_free = event.kind >= DUMP_FREE;
    event.context.time_ns = after_ns + 1 + synthetic_random(state) % 20;
    event.context.thread = 1 + synthetic_random(state) % writers;
    if (!is_free && event.kind != DUMP_UNMAP)
        event.context.stack = synthetic_random(state) % (STACKS + 1);
    if (event.kind != DUMP_CPU && event.kind != DUMP_WAIT)
        event.address = 0x7f0000000000 + synthetic_random(state) % 64 * 1032;
    if (!is_free)
        event.amount = synthetic_random(state) >> (30 + synthetic_random(state) % 34);
    return event;
}

static void generate(uint64_t seed, size_t least_events, size_t most_events, struct synthetic *dump,
                     struct truth *truth)
{
    uint64_t state = seed;
    uint32_t writers = 1 + synthetic_random(&state) % MAX_WRITERS;
    *truth = (struct truth){0};
    for (uint64_t left = least_events + synthetic_random(&state) % (most_events - least_events + 1),
                  now = 0;
         left > 0; left--) {
        struct event event = random_event(&state, now, writers);
        *ARRAY_PUSH(truth->events, truth->count, truth->capacity) = event;
        now = event.context.time_ns;
    }
    synthetic_init(dump, 0);
    dump->header.modes |= DUMP_MODE_WALL;
    write_definitions(dump, &state, writers);
    for (uint32_t thread = 1; thread <= writers; thread++) {
        synthetic_begin_writer(dump, thread);
        for (size_t i = 0; i < truth->count; i++) {
            if (truth->events[i].context.thread == thread)
                write_event(dump, &truth->events[i]);
        }
    }
    synthetic_finish(dump);
}

static void assert_same_event(const struct event *read, const struct event *written)
{
    assert_int_equal(read->kind, written->kind);
    assert_int_equal(read->context.time_ns, written->context.time_ns);
    assert_int_equal(read->context.thread, written->context.thread);
    assert_int_equal(read->context.stack, written->context.stack);
    assert_int_equal(read->address, written->address);
    if (read->kind < DUMP_FREE)
        assert_int_equal(read->amount, written->amount);
}

struct reading {
    const struct truth *truth;
    size_t next; /* of its events */
    size_t seen;
};

static void check_event(struct reading *reading, const struct event *event)
{
    const struct truth *truth = reading->truth;
    while (reading->next < truth->count &&
           truth->events[reading->next].context.time_ns < event->context.time_ns)
        reading->next++;
    assert_true(reading->next < truth->count);
    assert_same_event(event, &truth->events[reading->next++]);
    reading->seen++;
}

static struct event event_of(const struct record *record)
{
    struct event event = {record->kind, record->context, .amount = record->amount};
    if (record->kind == DUMP_FAULT) {
        event.address = record->fault.address;
    } else if (record->kind == DUMP_MAP) {
        event.address = record->map.address;
        event.amount = record->map.length;
    } else if (record->kind == DUMP_UNMAP) {
        event.address = record->unmap.address;
        event.amount = record->unmap.length;
    }
    return event;
}

static void check_record(struct reading *reading, const struct record *record)
{
    if (record->kind != RECORD_HEAP) {
        struct event event = event_of(record);
        check_event(reading, &event);
        return;
    }
    for (const struct heap_record *heap = record->heap.first; heap < record->heap.end; heap++)
        check_event(reading, &(struct event){heap->kind, heap_record_context(heap), heap->address,
                                             .amount = heap->size});
}

/* Checks that the replay gives only true events, in order, and returns how many. */
static size_t replay_against(struct dump *dump, const struct truth *truth, uint64_t unwanted)
{
    uint64_t wanted = KIND_BIT(RECORD_HEAP);
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        wanted |= kinds[i] < DUMP_ALLOC ? KIND_BIT(kinds[i]) : 0;
    struct replay *replay = replay_create(dump, wanted & ~unwanted, REPLAY_BY_TIME);
    const struct record *records;
    struct reading reading = {.truth = truth};
    for (size_t count; (count = replay_next(replay, &records));) {
        for (size_t i = 0; i < count; i++)
            check_record(&reading, &records[i]);
    }
    replay_destroy(replay);
    return reading.seen;
}

static size_t count_heap_events(const struct truth *truth)
{
    size_t count = 0;
    for (size_t i = 0; i < truth->count; i++)
        count += truth->events[i].kind >= DUMP_ALLOC;
    return count;
}

static struct dump *open_start(const struct synthetic *written, size_t size)
{
    char *error;
    struct dump *dump = dump_open_bytes("test", written->bytes, size, &error);
    assert_non_null(dump);
    return dump;
}

static void every_event_comes_back_in_time_order(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct synthetic written;
        struct truth truth;
        generate(seed, 1, 5000, &written, &truth);
        struct dump *dump = open_start(&written, written.size);
        assert_int_equal(replay_against(dump, &truth, 0), truth.count);
        assert_int_equal(replay_against(dump, &truth, KIND_BIT(RECORD_HEAP)),
                         truth.count - count_heap_events(&truth));
        assert_int_equal(dump_last_time_ns(dump), truth.events[truth.count - 1].context.time_ns);
        assert_null(dump->damage.what);
        dump_destroy(dump);
        synthetic_deinit(&written);
        free(truth.events);
    }
}

/* Where there is a second core, a thread decodes so large a dump ahead. */
static void a_large_dump_comes_back_whole_and_may_be_left_early(void **unused)
{
    (void)unused;
    struct synthetic written;
    struct truth truth;
    generate(1, 600000, 600000, &written, &truth);
    assert_true(written.size > 5 << 20);
    struct dump *dump = open_start(&written, written.size);
    assert_int_equal(replay_against(dump, &truth, 0), truth.count);
    for (int batches = 0; batches < 20; batches++) {
        struct replay *replay = replay_create(dump, UINT64_MAX, REPLAY_BY_TIME);
        const struct record *records;
        for (int i = 0; i < batches; i++)
            assert_true(replay_next(replay, &records) > 0);
        replay_destroy(replay);
    }
    dump_destroy(dump);
    synthetic_deinit(&written);
    free(truth.events);
}

static void a_cut_loses_only_what_follows_it_and_is_noticed(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct synthetic written;
        struct truth truth;
        generate(seed, 1, 2000, &written, &truth);
        size_t saved = 0;
        for (size_t size = 2 * DUMP_PAGE + seed; size < written.size; size += 997) {
            struct dump *dump = open_start(&written, size);
            size_t count = replay_against(dump, &truth, 0);
            assert_true(count >= saved);
            assert_non_null(dump->damage.what);
            assert_int_equal(dump->damage.offset, size);
            saved = count;
            dump_destroy(dump);
        }
        /* No event is shorter than two bytes. */
        assert_true(saved + 997 / 2 >= truth.count);
        synthetic_deinit(&written);
        free(truth.events);
    }
}

static void damaged_bytes_break_no_promise(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < 10 * SEEDS; seed++) {
        struct synthetic written;
        struct truth truth;
        generate(seed, 1, 200, &written, &truth);
        uint64_t state = ~seed;
        for (uint64_t left = seed % 12; left > 0; left--) {
            /* The start of a page is where its header and most of its records are. */
            size_t page = synthetic_random(&state) % (written.size / DUMP_PAGE);
            size_t offset = page * DUMP_PAGE + synthetic_random(&state) % 400;
            memset(written.bytes + offset, seed % 3 ? (uint8_t)synthetic_random(&state) : 0xff,
                   1 + synthetic_random(&state) % 9);
        }
        exercise_reader(written.bytes, written.size);
        exercise_profile(written.bytes, written.size);
        synthetic_deinit(&written);
        free(truth.events);
    }
}

static uint64_t awkward_number(uint64_t *state)
{
    uint64_t bits = synthetic_random(state), power = UINT64_C(1) << (bits >> 8) % 64;
    const uint64_t numbers[] = {0,
                                1,
                                1,
                                2,
                                bits >> 60,
                                bits >> 58,
                                (bits >> 60) * DUMP_PAGE,
                                CODE_START + (bits >> 60),
                                power,
                                power - 1,
                                -power,
                                bits};
    return numbers[bits % ARRAY_LENGTH(numbers)];
}

static void write_senseless_record(struct synthetic *dump, uint64_t *state)
{
    uint64_t fields[24], choice = synthetic_random(state);
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        fields[i] = awkward_number(state);
    if (choice % 4)
        fields[0] = 1 + (choice >> 40) % STACKS;
    dump->now += awkward_number(state) % (UINT64_C(1) << (choice >> 32) % 50);
    if (choice % 5 == 0)
        synthetic_heap(dump, DUMP_ALLOC + (choice >> 8) % 4 * 0x20, fields[1], fields[0],
                       fields[2]);
    else if (choice % 5 == 1)
        synthetic_record(dump, 1 + (choice >> 8) % 63, fields, (choice >> 16) % 24, "text");
    else
        synthetic_record(dump, DUMP_CONTEXT + (choice >> 8) % 11, fields, 2 + (choice >> 16) % 20,
                         NULL);
}

static void records_with_senseless_numbers_break_no_promise(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < 10 * SEEDS; seed++) {
        uint64_t state = seed;
        struct synthetic written;
        synthetic_init(&written, 0);
        written.header.modes |= seed % 2 ? DUMP_MODE_WALL : 0;
        written.header.hz = seed % 5 ? 250 : awkward_number(&state);
        written.header.heap_period = seed % 3 ? 0 : awkward_number(&state);
        written.header.heap_always = awkward_number(&state);
        write_definitions(&written, &state, 2);
        for (uint64_t thread = 1; thread <= 2; thread++) {
            synthetic_begin_writer(&written, thread);
            written.now = 0;
            for (int i = 0; i < 100; i++)
                write_senseless_record(&written, &state);
        }
        synthetic_finish(&written);
        exercise_reader(written.bytes, written.size);
        exercise_profile(written.bytes, written.size);
        synthetic_deinit(&written);
    }
}

static void an_address_belongs_to_the_module_that_was_there(void **unused)
{
    (void)unused;
    struct synthetic written;
    synthetic_init(&written, 0);
    synthetic_begin_writer(&written, 0);
    SYNTHETIC_RECORD(&written, DUMP_MODULE, "/first", 0x10000, 0x20000, 0, 0, 0, 0, 0);
    written.now = 100;
    SYNTHETIC_RECORD(&written, DUMP_MODULE_END, NULL, 0x10000);
    written.now = 200;
    SYNTHETIC_RECORD(&written, DUMP_MODULE, "/second", 0x18000, 0x28000, 0, 0, 0, 0, 0);
    synthetic_finish(&written);
    struct dump *dump = open_start(&written, written.size);
    assert_string_equal(dump_module_at(dump, 0x19000, 50)->path, "/first");
    assert_string_equal(dump_module_at(dump, 0x19000, 150)->path, "/second");
    assert_null(dump_module_at(dump, 0x11000, 150));
    assert_null(dump_module_at(dump, 0x28000, 250));
    dump_destroy(dump);
    synthetic_deinit(&written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_comes_back_in_time_order),
        cmocka_unit_test(a_large_dump_comes_back_whole_and_may_be_left_early),
        cmocka_unit_test(a_cut_loses_only_what_follows_it_and_is_noticed),
        cmocka_unit_test(damaged_bytes_break_no_promise),
        cmocka_unit_test(records_with_senseless_numbers_break_no_promise),
        cmocka_unit_test(an_address_belongs_to_the_module_that_was_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
