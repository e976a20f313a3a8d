/* Seeded properties of reading a plain dump window by window. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/replay.h"
#include "tests/fuzz/synthetic_dump.h"

enum {
    SEEDS = 8,
    WRITERS = 4,
    STACKS = 300,
    EVENTS = 20000,
    ADDRESSES = EVENTS / 4 + 64,
    STEP_NS = 1000,
    CODE_START = 0x400000,
};

/* Event i is at (i + 1) * STEP_NS. Any thread frees any block. */
struct event {
    uint32_t thread;
    uint32_t place; /* of its address */
    uint32_t stack; /* 0 in a free */
};

static struct event events[EVENTS];
static uint32_t depths[STACKS + 1];

static void write_thread(struct synthetic *dump, uint32_t thread)
{
    dump->now = 0;
    synthetic_begin_writer(dump, thread);
    SYNTHETIC_RECORD(dump, DUMP_THREAD_START, NULL, thread, 100 + thread);
    for (uint64_t i = 0; i < EVENTS; i++) {
        dump->now = (i + 1) * STEP_NS;
        if (events[i].thread == thread)
            synthetic_heap(dump, events[i].stack ? DUMP_ALLOC : DUMP_FREE,
                           (events[i].place + UINT64_C(1)) * 16, events[i].stack, i);
    }
}

static void generate(uint64_t state, struct synthetic *dump)
{
    synthetic_init(dump, 0);
    synthetic_begin_writer(dump, 0);
    for (uint64_t id = 1; id <= STACKS; id++) {
        uint64_t parent = synthetic_random(&state) % id;
        depths[id] = depths[parent] + 1;
        SYNTHETIC_RECORD(dump, DUMP_STACK, NULL, id, parent, 1, (CODE_START + id) * 2);
    }
    for (size_t i = 0; i < EVENTS; i++) {
        events[i].thread = 1 + synthetic_random(&state) % WRITERS;
        events[i].place = i / 4 + synthetic_random(&state) % 64;
        events[i].stack = synthetic_random(&state) % 4 ? 0 : 1 + synthetic_random(&state) % STACKS;
    }
    for (uint32_t thread = 1; thread <= WRITERS; thread++)
        write_thread(dump, thread);
    synthetic_finish(dump);
}

/* A window has all events from its beginning on, and before that the allocations that were live. */
static void find_expected(uint64_t begin_ns, bool is_expected[EVENTS])
{
    bool is_decided[ADDRESSES] = {0};
    for (size_t i = EVENTS; i-- > 0;) {
        bool is_early = (i + 1) * STEP_NS < begin_ns;
        is_expected[i] = !is_early || (events[i].stack && !is_decided[events[i].place]);
        is_decided[events[i].place] |= is_early;
    }
}

static void check_record(const struct dump *dump, const struct heap_record *record,
                         bool is_expected[EVENTS])
{
    size_t i = record->time_ns / STEP_NS - 1;
    assert_true(i < EVENTS && is_expected[i]);
    is_expected[i] = false;
    assert_int_equal(record->address, (events[i].place + 1) * 16);
    assert_int_equal(dump->threads[record->thread].tid, 100 + events[i].thread);
    assert_int_equal(dump->nodes[record->stack].depth, depths[events[i].stack]);
    if (events[i].stack) {
        assert_int_equal(dump->nodes[record->stack].address, CODE_START + events[i].stack);
        assert_int_equal(record->size, i);
    }
}

static void check_window(struct dump *dump, bool is_intact)
{
    static bool is_expected[EVENTS];
    find_expected(dump->begin_ns, is_expected);
    struct replay *replay = replay_create(dump, KIND_BIT(RECORD_HEAP), REPLAY_BY_TIME);
    const struct record *records;
    for (size_t count; (count = replay_next(replay, &records));) {
        for (const struct record *run = records; is_intact && run < records + count; run++) {
            for (const struct heap_record *at = run->heap.first; at < run->heap.end; at++)
                check_record(dump, at, is_expected);
        }
    }
    replay_destroy(replay);
    if (is_intact) {
        assert_null(memchr(is_expected, true, sizeof(is_expected)));
        assert_null(dump->damage.what);
    }
}

/* The windows move forward, and once back. */
static void read_windows(uint64_t seed, size_t damaged_bytes)
{
    struct synthetic written;
    generate(seed, &written);
    for (size_t i = 0; i < damaged_bytes; i++)
        written.bytes[DUMP_PAGE + synthetic_random(&seed) % (written.size - DUMP_PAGE)] =
            (uint8_t)synthetic_random(&seed);
    int fd = memfd_create("dump", MFD_CLOEXEC);
    assert_int_equal(write(fd, written.bytes, written.size), written.size);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    struct dump_window window = {.checkpoint = dump_checkpoint_create()};
    for (int step = 0; step < 12; step++) {
        window.from_ns += synthetic_random(&seed) % ((uint64_t)EVENTS * STEP_NS / 4);
        window.from_ns /= step == 5 ? 2 : 1;
        char *error;
        struct dump *dump =
            dump_open_window(path, written.header.start_realtime_ns, window, &error);
        assert_non_null(dump);
        assert_in_range(window.from_ns - dump->begin_ns, 0, DUMP_SHORT_LIFE + 1);
        check_window(dump, damaged_bytes == 0);
        dump_destroy(dump);
    }
    dump_checkpoint_destroy(window.checkpoint);
    close(fd);
    synthetic_deinit(&written);
}

static void a_window_has_its_events_and_the_blocks_that_were_live(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        read_windows(seed, 0);
}

static void a_damaged_dump_is_survived(void **unused)
{
    (void)unused;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        read_windows(seed, 1 << seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_has_its_events_and_the_blocks_that_were_live),
        cmocka_unit_test(a_damaged_dump_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
