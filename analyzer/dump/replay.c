/* Hands out batches of records. For a large dump, a second thread decodes them ahead. */
#include "analyzer/dump/replay.h"

#include <pthread.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/parallel.h"
#include "analyzer/dump/merge.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

enum {
    /* With one thread, a batch fits in the L1 cache. */
    SMALL_BATCH = 64,
    /* With two threads, a batch must outlast a wake-up, which is slow in a virtual machine. */
    LARGE_BATCH = 4096,
    HEAP_RECORDS_PER_RECORD = 4,
    BATCHES_AHEAD = 16,
    MIN_BYTES_TO_READ_AHEAD = 4 << 20,
};

struct replay {
    struct dump *dump;
    struct merge *merge;
    const struct batch *current; /* the last one returned */
    struct batch ring[BATCHES_AHEAD];

    bool reads_ahead;
    pthread_t reader;
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t changed;
    size_t filled;   /* batches, since the start */
    size_t finished; /* batches that the caller is done with */
    bool is_stopped;
};

static void batch_init(struct batch *batch, size_t capacity)
{
    batch->capacity = capacity;
    batch->heap_capacity = capacity * HEAP_RECORDS_PER_RECORD;
    batch->records = xcalloc(batch->capacity, sizeof(*batch->records));
    batch->heap_records = xcalloc(batch->heap_capacity, sizeof(*batch->heap_records));
}

/* Each thread wakes the other only at a half-full ring, so that they sleep seldom. */
static void wake_if_half_full(struct replay *replay)
{
    if (replay->filled - replay->finished == BATCHES_AHEAD / 2 || replay->is_stopped)
        pthread_cond_signal(&replay->changed);
}

static void *read_ahead(void *argument)
{
    struct replay *replay = argument;
    for (bool has_more = true; has_more;) {
        struct batch *batch = &replay->ring[replay->filled % BATCHES_AHEAD];
        if (!batch->capacity)
            batch_init(batch, LARGE_BATCH);
        merge_fill(replay->merge, batch);
        pthread_mutex_lock(&replay->lock);
        replay->filled++;
        replay->is_stopped |= batch->count == 0;
        wake_if_half_full(replay);
        while (replay->filled - replay->finished == BATCHES_AHEAD && !replay->is_stopped)
            pthread_cond_wait(&replay->changed, &replay->lock);
        has_more = !replay->is_stopped;
        pthread_mutex_unlock(&replay->lock);
    }
    return NULL;
}

static const struct batch *await_batch(struct replay *replay)
{
    pthread_mutex_lock(&replay->lock);
    replay->finished += replay->current && replay->current->count;
    wake_if_half_full(replay);
    while (replay->filled == replay->finished)
        pthread_cond_wait(&replay->changed, &replay->lock);
    pthread_mutex_unlock(&replay->lock);
    return &replay->ring[replay->finished % BATCHES_AHEAD];
}

static bool should_read_ahead(const struct dump *dump)
{
    size_t bytes = 0;
    for (size_t i = 0; i < dump->chunk_count; i++)
        bytes += dump->chunks[i].length;
    return bytes >= MIN_BYTES_TO_READ_AHEAD && parallel_cores() > 1;
}

struct replay *replay_create(struct dump *dump, uint64_t kinds, enum replay_order order)
{
    struct replay *replay = xmalloc(sizeof(*replay));
    *replay = (struct replay){
        .dump = dump,
        .merge = merge_create(dump, kinds, order),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    replay->reads_ahead =
        should_read_ahead(dump) && pthread_create(&replay->reader, NULL, read_ahead, replay) == 0;
    if (!replay->reads_ahead)
        batch_init(replay->ring, SMALL_BATCH);
    return replay;
}

void replay_destroy(struct replay *replay)
{
    if (replay->reads_ahead) {
        pthread_mutex_lock(&replay->lock);
        replay->is_stopped = true;
        pthread_cond_signal(&replay->changed);
        pthread_mutex_unlock(&replay->lock);
        pthread_join(replay->reader, NULL);
    }
    for (size_t i = 0; i < BATCHES_AHEAD; i++) {
        free(replay->ring[i].records);
        free(replay->ring[i].heap_records);
    }
    merge_destroy(replay->merge);
    free(replay);
}

size_t replay_next(struct replay *replay, const struct record **records)
{
    if (!replay->reads_ahead)
        merge_fill(replay->merge, replay->ring);
    replay->current = replay->reads_ahead ? await_batch(replay) : replay->ring;
    *records = replay->current->records;
    return replay->current->count;
}

uint64_t replay_time_ns(const struct replay *replay)
{
    return dump_time_ns(replay->dump, replay->current->last_timestamp);
}

size_t replay_bytes_done(const struct replay *replay)
{
    return replay->current->bytes_done;
}

uint64_t dump_last_time_ns(struct dump *dump)
{
    uint64_t last_timestamp = 0;
    for (size_t i = 0; i < dump->chunk_count; i++) {
        const struct dump_chunk_data *chunk = &dump->chunks[i];
        if (i + 1 < dump->chunk_count && chunk[1].writer == chunk->writer)
            continue;
        dump_will_read(dump, chunk);
        struct scan scan = scan_begin(dump, chunk);
        while (scan_next(&scan, dump))
            scan_skip_heap_records(&scan);
        if (scan.timestamp > last_timestamp)
            last_timestamp = scan.timestamp;
    }
    return dump_time_ns(dump, last_timestamp);
}
