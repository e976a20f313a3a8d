/* The thread that exits writes the deferred frees of the others, which go on running meanwhile. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "preload/dump/kept_heap.h"
#include "preload/sources/heap/repeats.h"
#include "preload/sources/heap/sampled_blocks.h"

enum {
    BLOCK = 0x10000000,
    OTHER_BLOCK = 0x20000000,
    SIZE = 200000,
};

struct process process;
struct dump_header *dump_header;

static struct thread owner = {.number = 2};
static struct repeats repeats;
static void (*meanwhile)(void);
static uintptr_t freed;

/* The owner gets its turn here, where the exiting thread may be held up by mapping a chunk. */
bool writer_prepare(struct writer *writer, size_t size)
{
    static struct {
        struct dump_chunk header;
        uint8_t records[256];
    } chunk;
    assert_true(size <= sizeof(chunk.records));
    writer->mapping.chunk = &chunk.header;
    writer->cursor = chunk.records;
    writer->limit = chunk.records + sizeof(chunk.records);
    meanwhile();
    return true;
}

bool writer_put(struct writer *writer, enum dump_kind kind, const void *fields)
{
    (void)writer, (void)kind, (void)fields;
    return true;
}

void kept_heap_remove(struct writer *writer, uintptr_t block)
{
    (void)writer, (void)block;
}

bool sampled_blocks_remove(const void *block)
{
    freed = (uintptr_t)block;
    return true;
}

static void offer(uintptr_t block)
{
    repeats.earlier = UINT32_MAX;
    repeats_offer(&repeats, &owner, block, SIZE, 1, &(struct caller){0});
    assert_true(repeats_hold(&repeats, block));
}

/* Returns the block whose free was written, or 0. */
static uintptr_t flush_while(void (*owner_acts)(void))
{
    repeats = (struct repeats){0};
    freed = 0;
    meanwhile = owner_acts;
    offer(BLOCK);
    assert_true(repeats_defer_free(&repeats, BLOCK, false));
    repeats_flush(&repeats, &(struct writer){0});
    return freed;
}

static void stay_idle(void)
{
}

static void end_and_give_state_to_new_thread(void)
{
    repeats_drop(&repeats);
    repeats = (struct repeats){0};
}

static void allocate_another(void)
{
    offer(OTHER_BLOCK);
}

static void test_free_of_an_idle_owner_is_written(void **state)
{
    (void)state;
    assert_int_equal(flush_while(stay_idle), BLOCK);
    assert_false(repeats_take_over(BLOCK));
}

static void test_owner_may_end(void **state)
{
    (void)state;
    assert_int_equal(flush_while(end_and_give_state_to_new_thread), 0);
}

static void test_owner_may_go_on_to_another_block(void **state)
{
    (void)state;
    assert_int_equal(flush_while(allocate_another), 0);
    assert_true(repeats_take_over(OTHER_BLOCK));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_free_of_an_idle_owner_is_written),
        cmocka_unit_test(test_owner_may_end),
        cmocka_unit_test(test_owner_may_go_on_to_another_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
