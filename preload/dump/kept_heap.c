#include "preload/dump/kept_heap.h"

#include "preload/dump/kept_frames.h"
#include "preload/dump/kept_records.h"
#include "preload/dump/ring.h"
#include "preload/sys/work_stack.h"

enum {
    SNAPSHOTS = 48,
    /* Snapshots are taken this many times within the span of the ring, but not too often. */
    SNAPSHOTS_PER_SPAN = 8,
    MIN_INTERVAL = 1 << 22, /* timestamp units: about 40 ms */
    /* A snapshot lists the stacks that hold at least 1/N of the heap, for an N up to this. */
    MAX_SITES = 1024,
    /* All snapshots together may take this part of the table. */
    SHARE_OF_TABLE = 3,
    /* The snapshot of the peak is replaced once the heap is higher by 1/N. */
    PEAK_DIVISOR = 32,
};

struct kept_block {
    struct kept_record record;
    uint64_t timestamp;
    uint64_t bytes;    /* that it stands for */
    uint64_t variance; /* of that, in KiB squared */
};

struct snapshot {
    uint64_t timestamp;
    uint32_t count;
    struct kept_record records[MAX_SITES + 1]; /* the total is the last */
};

static struct key_table blocks = KEPT_INDEX(struct kept_block);

static struct totals {
    _Atomic uint64_t bytes;
    _Atomic uint64_t variance;
    _Atomic uint64_t resident;
    _Atomic uint64_t peak_due; /* in bytes */
    _Atomic uint64_t next_due; /* a timestamp */
    _Atomic bool is_taking;    /* guards `history` */
} totals;

static struct history {
    uint32_t count;
    uint8_t order[SNAPSHOTS]; /* indexes of `snapshots`, oldest first */
    struct snapshot peak;
    struct snapshot snapshots[SNAPSHOTS];
} * history;

bool kept_heap_start(void)
{
    blocks.used_levels = 0;
    totals = (struct totals){.next_due = MIN_INTERVAL};
    if (!history)
        history = memory_map_wipe_on_fork(sizeof(*history));
    return history;
}

static void add_level(struct snapshot *snapshot, const struct heap_level_record *level)
{
    struct record_origin origin = {.timestamp = snapshot->timestamp};
    snapshot->records[snapshot->count++] =
        kept_record_add(origin, DUMP_HEAP_LEVEL, level, level->stack);
}

/* A reader ignores a snapshot without its total, so that is added last and dropped first. */
static void replace_snapshot(struct snapshot *snapshot, enum dump_level_kind kind)
{
    while (snapshot->count)
        kept_record_drop(snapshot->records[--snapshot->count]);
    snapshot->timestamp = clock_timestamp(true);
    uint64_t total = totals.bytes;
    uint64_t cells = kept_records_capacity() / SHARE_OF_TABLE / sizeof(struct dump_record_cell);
    uint32_t sites = MIN(MAX(cells / SNAPSHOTS, 1), MAX_SITES), index = 0, stack;
    while (snapshot->count < sites && (stack = kept_frames_hold_next(&index, total / sites + 1))) {
        add_level(snapshot, &(struct heap_level_record){.kind = DUMP_LEVEL_SITE,
                                                        .stack = stack,
                                                        .bytes = *kept_frames_live_bytes(stack)});
        kept_frames_release(stack);
    }
    add_level(snapshot,
              &(struct heap_level_record){kind, .bytes = total, .variance = totals.variance,
                                          .resident = totals.resident});
}

static uint64_t time_at(uint32_t place)
{
    return history->snapshots[history->order[place]].timestamp;
}

/* The one whose loss leaves the least gap squared over age, so that recent times keep more. */
static uint32_t least_needed(uint64_t now)
{
    uint32_t best = 0;
    uint64_t best_score = UINT64_MAX;
    for (uint32_t place = 0; place + 1 < SNAPSHOTS; place++) {
        uint64_t before = place ? time_at(place - 1) : 0, gap = time_at(place + 1) - before;
        uint64_t score = (unsigned __int128)gap * gap / MAX(now - before, 1);
        if (score < best_score) {
            best = place;
            best_score = score;
        }
    }
    return best;
}

static void take_periodic(void *unused)
{
    (void)unused;
    if (atomic_exchange(&totals.is_taking, true))
        return;
    uint64_t now = clock_timestamp(false), span = SATURATING_SUB(now, ring_header()->horizon);
    uint8_t index = history->count;
    if (history->count < SNAPSHOTS) {
        history->count++;
    } else {
        uint32_t place = least_needed(now);
        for (index = history->order[place]; place + 1 < SNAPSHOTS; place++)
            history->order[place] = history->order[place + 1];
    }
    history->order[history->count - 1] = index;
    replace_snapshot(&history->snapshots[index], DUMP_LEVEL_TOTAL);
    totals.next_due = now + MAX(span / SNAPSHOTS_PER_SPAN, MIN_INTERVAL);
    totals.is_taking = false;
}

static void take_peak(void *unused)
{
    (void)unused;
    if (atomic_exchange(&totals.is_taking, true))
        return;
    totals.peak_due = totals.bytes + totals.bytes / PEAK_DIVISOR;
    replace_snapshot(&history->peak, DUMP_LEVEL_PEAK);
    totals.is_taking = false;
}

static void take_periodic_if_due(uint64_t now)
{
    if (UNLIKELY(now >= totals.next_due))
        work_stack_run(work_stack_current, take_periodic, NULL);
}

void kept_heap_note_resident(struct writer *writer, uint64_t bytes)
{
    totals.resident = bytes;
    take_periodic_if_due(writer->last_timestamp);
}

/* size / (1 - exp(-(size + 1) / period)), by its series. A sampled block is below its period. */
static uint64_t bytes_represented(uint64_t size, uint64_t period)
{
    if (!period)
        return size;
    unsigned __int128 wide = size;
    return period - period / (size + 1) + size / 2 + (uint64_t)(wide * size / period) / 12;
}

static void count_block(const struct kept_block *block, uint64_t sign)
{
    totals.bytes += sign * block->bytes;
    if (block->variance)
        totals.variance += sign * block->variance;
    if (block->record.stack)
        *kept_frames_live_bytes(block->record.stack) += sign * block->bytes;
}

void kept_heap_add(struct writer *writer, uintptr_t block, size_t size, uint32_t stack,
                   uint64_t period)
{
    struct record_origin origin = record_origin_of(writer);
    /* Its address may have been freed past the hooks. */
    kept_heap_remove(writer, block);
    struct kept_block kept = {
        kept_record_add(origin, DUMP_KEPT_BLOCK,
                        &(struct kept_block_record){stack, block, size, period}, stack),
        origin.timestamp, .bytes = bytes_represented(size, period)};
    kept.variance = (kept.bytes >> 10) * (SATURATING_SUB(kept.bytes, size) >> 10);
    if (kept.record.cell && key_table_add(&blocks, block, &kept))
        count_block(&kept, 1);
    else
        kept_record_drop(kept.record);
}

void kept_heap_remove(struct writer *writer, uintptr_t block)
{
    struct kept_block kept;
    uint64_t now = clock_timestamp(false);
    take_periodic_if_due(now);
    if (!key_table_remove(&blocks, block, &kept))
        return;
    if (UNLIKELY(totals.bytes > totals.peak_due))
        work_stack_run(work_stack_current, take_peak, NULL);
    count_block(&kept, -1);
    if (now < kept.timestamp + DUMP_SHORT_LIFE / 2)
        kept_record_drop(kept.record);
    else
        kept_record_retire(writer, kept.record);
}
