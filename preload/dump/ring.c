#include "preload/dump/ring.h"

#include <string.h>

#include "preload/sys/clock.h"
#include "preload/sys/memory.h"
#include "preload/sys/queue.h"

enum {
    /* Each thread holds a chunk, so a small dump needs small ones. */
    LEAST_CHUNKS = 512,
    LARGEST_CHUNK = 32 << 10,
    /* How many chunks are tried for a record that needs more than a page. */
    MAX_TRIES = 8,
    /* Writers may hold this part of the size. The file grows for more, up to a limit. */
    WRITERS_SHARE = 8,
    MAX_WRITERS = 1 << 14,
};

static struct {
    uint64_t capacity;
    _Atomic uint32_t writer_count;
    struct queue chunks;               /* each entry is a chunk's first page << 32 | its size */
    _Atomic uint64_t *last_timestamps; /* by a chunk's first page */
} ring;

bool ring_start(uint64_t capacity)
{
    /* A forked child reuses the memory, and may have a lower ulimit -f but never more pages. */
    uint64_t most = MAX(process.settings.keep.bytes, process.settings.max_size);
    size_t pages = (most + (uint64_t)MAX_WRITERS * MAX(LARGEST_CHUNK, page_size())) / page_size();
    ring.capacity = capacity;
    ring.writer_count = 0;
    if (ring.chunks.words)
        return true;
    _Atomic uint64_t *memory =
        memory_map_wipe_on_fork((pages + QUEUE_WORDS(pages)) * sizeof(*memory));
    if (!memory)
        return false;
    ring.chunks = (struct queue){memory, MIN(2 * capacity / page_size(), pages)};
    ring.last_timestamps = memory + QUEUE_WORDS(pages);
    return true;
}

uint64_t ring_capacity(void)
{
    return ring.capacity;
}

uint32_t ring_chunk_limit(void)
{
    return MAX(page_round_down(MIN(ring.capacity / LEAST_CHUNKS, LARGEST_CHUNK)), page_size());
}

uint32_t ring_count_writer(void)
{
    uint64_t count = ++ring.writer_count;
    bool is_crowded = count * ring_chunk_limit() > ring.capacity / WRITERS_SHARE;
    return is_crowded && process.settings.keep.bytes && count <= MAX_WRITERS ? ring_chunk_limit()
                                                                             : 0;
}

void ring_add(const struct chunk_mapping *mapping, uint64_t last_timestamp)
{
    uint64_t page = mapping->offset / page_size();
    ring.last_timestamps[page] = last_timestamp;
    queue_push(ring.chunks, page << 32 | mapping->size);
}

static bool has_expired(uint64_t timestamp)
{
    uint64_t now = clock_timestamp(false);
    unsigned __int128 age = SATURATING_SUB(now, timestamp);
    return process.settings.keep.ns &&
           age * dump_header->ns_per_unit >> 32 > process.settings.keep.ns;
}

bool ring_take(bool is_full, uint32_t least, struct chunk_mapping *place)
{
    struct queue_front front;
    for (int tries = 0; tries < MAX_TRIES && queue_peek(ring.chunks, &front);) {
        uint64_t page = front.entry >> 32;
        if (!is_full && !has_expired(ring.last_timestamps[page]))
            return false;
        if (!queue_pop(front))
            continue;
        uint64_t horizon = ring.last_timestamps[page] + 1;
        ATOMIC_RAISE(&ring_header()->horizon, horizon);
        place->offset = page * page_size();
        place->size = (uint32_t)front.entry;
        if (place->size >= least)
            return true;
        queue_push(ring.chunks, front.entry);
        tries++;
    }
    return false;
}

/* The size stays, so that a reader can step over the chunk at any moment. */
void ring_begin_chunk(struct dump_chunk *chunk, uint32_t size)
{
    uint64_t now = clock_timestamp(false);
    chunk->size = size;
    if (atomic_exchange(&chunk->magic, 0)) {
        /* Release: a reader that sees an erased byte must see that the chunk was taken. */
        atomic_thread_fence(memory_order_release);
        chunk->used = 0;
        chunk->flags = 0;
        chunk->start_timestamp = 0;
        memset(chunk + 1, 0, size - sizeof(*chunk));
    }
    chunk->turn = ++ring_header()->turn;
    ATOMIC_RAISE(&ring_header()->newest, now);
}
