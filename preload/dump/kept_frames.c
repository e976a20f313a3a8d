/*
 * Retiring takes two steps, half a sweep apart. The first drops a frame from the stack cache, so
 * that new records stop naming it. The second moves it to the ring.
 */
#include "preload/dump/kept_frames.h"

#include "preload/dump/cells.h"
#include "preload/dump/stacks.h"

enum {
    /* An id is the index of its cell, below a count of that cell's uses. */
    INDEX_BITS = 18,
    MAX_PAGES = (1 << (INDEX_BITS - DUMP_CELL_PAGE_SHIFT)) - 1,
    SHARE_OF_DUMP = 4,
    SWEEP_STEPS = 96,
};

#define IN_TABLE (UINT64_C(1) << 31)
#define UNCACHED (UINT64_C(1) << 30)

/* What the reader does not need stays out of the file, so that changing it dirties no page there.
 */
struct frame_state {
    _Atomic uint64_t word; /* the id << 32, the flags above, and the holds by records and callees */
    _Atomic uint64_t live_bytes;
};

static struct cell_table table = {sizeof(struct dump_frame_cell), .chunk_flag = DUMP_CHUNK_FRAMES};
static struct frame_state *states;
static _Atomic uint64_t sweep_position;

bool kept_frames_start(void)
{
    if (!cells_start(&table, MIN(ring_capacity() / SHARE_OF_DUMP, (uint64_t)MAX_PAGES * DUMP_PAGE)))
        return false;
    if (!states)
        states = memory_map_wipe_on_fork(sizeof(*states) << INDEX_BITS);
    return states;
}

static uint32_t index_of(uint32_t id)
{
    return id % (1 << INDEX_BITS);
}

bool kept_frames_hold(uint32_t stack)
{
    /* Acquire: the id may come from a relaxed load of the stack cache; see define_kept(). */
    atomic_thread_fence(memory_order_acquire);
    _Atomic uint64_t *word = &states[index_of(stack)].word;
    for (uint64_t seen = *word; seen >> 32 == stack && seen & IN_TABLE;) {
        if (atomic_compare_exchange_weak(word, &seen, seen + 1))
            return true;
    }
    return false;
}

void kept_frames_release(uint32_t stack)
{
    if (stack)
        states[index_of(stack)].word--;
}

_Atomic uint64_t *kept_frames_live_bytes(uint32_t stack)
{
    return &states[index_of(stack)].live_bytes;
}

uint32_t kept_frames_hold_next(uint32_t *index, uint64_t least)
{
    for (uint32_t limit = cells_index_limit(table.page_count); ++*index < limit;) {
        uint32_t id = states[*index].live_bytes >= least ? states[*index].word >> 32 : 0;
        if (id && kept_frames_hold(id))
            return id;
    }
    return 0;
}

/* Changes the flags of a frame that has exactly the flags `from`, and no hold. */
static bool change_if_unheld(uint32_t index, uint64_t from, uint64_t to)
{
    uint64_t seen = states[index].word;
    return (uint32_t)seen == from &&
           atomic_compare_exchange_strong(&states[index].word, &seen, seen - from + to);
}

static bool uncache(uint32_t index)
{
    if (!change_if_unheld(index, IN_TABLE, IN_TABLE | UNCACHED))
        return false;
    const struct dump_frame_cell *cell = cells_at(&table, index);
    stacks_uncache(cell->parent_id, cell->address, cell->id);
    return true;
}

static void retire(struct writer *writer, uint32_t index)
{
    if (!change_if_unheld(index, IN_TABLE | UNCACHED, 0))
        return;
    struct dump_frame_cell *cell = cells_at(&table, index);
    /* The thread that added it may have been slow to cache it. */
    stacks_uncache(cell->parent_id, cell->address, cell->id);
    writer_append(
        writer, DUMP_RETIRED_FRAME,
        &(struct retired_frame_record){cell->id, cell->parent_id, cell->address, cell->timestamp});
    cell->id = 0;
    kept_frames_release(cell->parent_id);
    cells_give_back(&table, index);
}

static void sweep(struct writer *writer)
{
    uint32_t limit = cells_index_limit(table.page_count);
    uint64_t first = atomic_fetch_add(&sweep_position, SWEEP_STEPS);
    bool has_uncached = false;
    for (uint64_t position = first; position < first + SWEEP_STEPS; position++) {
        has_uncached |= uncache((position + limit / 2) % limit);
        retire(writer, position % limit);
    }
    if (has_uncached)
        stack_cache.generation++;
}

static uint32_t fill(uint32_t index, uint32_t parent, uintptr_t address)
{
    uint32_t previous = states[index].word >> 32;
    uint32_t id = previous ? previous + (1 << INDEX_BITS) : index;
    struct dump_frame_cell *cell = cells_at(&table, index);
    cell->parent_id = parent;
    cell->address = address;
    cell->timestamp = clock_timestamp(false);
    cell->id = id;
    states[index].word = (uint64_t)id << 32 | IN_TABLE;
    return id;
}

uint32_t kept_frames_add(struct writer *writer, uint32_t parent, uintptr_t address)
{
    if (parent && !kept_frames_hold(parent))
        return 0;
    if (table.used > table.max_pages * cells_per_page(&table) / 4 * 3)
        sweep(writer);
    uint32_t index = cells_take(&table);
    if (index)
        return fill(index, parent, address);
    kept_frames_release(parent);
    dump_count_loss(DUMP_LOSS_KEPT);
    return 0;
}

void kept_frames_give_scratch(void)
{
    cells_give_scratch(&table);
}
