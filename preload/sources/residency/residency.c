/*
 * Watching a range costs a few system calls, many times the cost of malloc. So only ranges near or
 * above a size threshold are always watched; smaller ones are sampled, and weighted to match. The
 * threshold grows with the bytes that the call site has released and with those that the process
 * has watched, so the number of watches grows as the logarithm of the bytes allocated.
 */
#include "preload/sources/residency/residency.h"

#include <sys/resource.h>

#include "preload/sources/residency/pages.h"
#include "preload/sources/residency/rss_snapshot.h"
#include "preload/thread/source.h"

enum {
    SITE_COUNT = 256,
    /*
     * All of the first 2N equal ranges are watched: N for a site that frees each, N for the
     * process.
     */
    CERTAIN_PER_SITE = 32,
    CERTAIN_PER_PROCESS = 2048,
    /*
     * A range adds at most this to the threshold's total, so that a huge one does not hide the
     * rest.
     */
    MAX_COUNTED_SIZE = 4 << 20,
    /* A sparse range costs more to measure than to use, so it counts N times toward the threshold.
     */
    SPARSE_FACTOR = 16,
};

/* Larger ranges, and larger PROT_NONE reservations, would take mincore too long. */
#define MAX_WATCHED_SIZE (UINT64_C(1) << 38)
#define MAX_WATCHED_RESERVATION (UINT64_C(1) << 34)

/* Weighted bytes, which set the threshold. Sites share slots, by the hash of their stack. */
static _Alignas(64) struct volumes {
    _Atomic uint64_t watched;
    _Atomic uint64_t released[SITE_COUNT];
} volumes;

struct residency_state {
    uint64_t faults; /* at its last tick */
};

struct job {
    struct thread *thread;
    struct watch watch;
    struct address_range part; /* of the watch, to release */
    bool is_blank;             /* none of its pages is resident yet */
};

static uint64_t size_of(struct address_range range)
{
    return range.end - range.start;
}

static void begin_watch(void *argument)
{
    struct job *job = argument;
    struct watch *watch = &job->watch;
    struct page_count count = {0};
    if (!job->is_blank && !pages_count(watch->range, &count))
        return;
    watch->resident = count.resident;
    uint64_t represented_bytes = size_of(watch->range) * watch->weight;
    if (watch_add(watch))
        pages_write(&job->thread->writer, watch->range, DUMP_RESIDENT_AT_BEGIN, count,
                    represented_bytes);
}

static void maybe_watch(struct thread *thread, struct address_range range, enum watch_kind kind,
                        uint32_t stack, bool is_blank)
{
    uint16_t site = (stack * HASH_MULTIPLIER >> 32) % SITE_COUNT;
    uint64_t size = size_of(range);
    uint64_t threshold = atomic_load(&volumes.released[site]) / CERTAIN_PER_SITE +
                         atomic_load(&volumes.watched) / CERTAIN_PER_PROCESS;
    uint32_t weight = size < threshold ? MIN(threshold / size, UINT32_MAX) : 1;
    if (size > MAX_WATCHED_SIZE || (weight > 1 && thread_random(thread) % weight != 0))
        return;
    atomic_fetch_add(&volumes.watched, MIN(size, MAX_COUNTED_SIZE) * weight);
    struct job job = {thread,
                      {.range = range, .weight = weight, .site = site, .kind = kind},
                      .is_blank = is_blank};
    if (is_blank || pages_are_few(range))
        begin_watch(&job);
    else
        thread_run(thread, begin_watch, &job);
}

/* Keeps watching what is left of a mapping. The next RSS snapshot writes its resident size. */
static void keep_part(struct watch watch, uintptr_t start, uintptr_t end)
{
    watch.range = (struct address_range){start, end};
    watch.resident = WATCH_UNMEASURED;
    if (start < end)
        watch_add(&watch);
}

static void snapshot_if_peak(void *argument)
{
    struct job *job = argument;
    rss_snapshot_if_peak(job->thread, &job->watch);
}

static void release_part(void *argument)
{
    struct job *job = argument;
    struct page_count count;
    if (!pages_count(job->part, &count))
        return;
    pages_write(&job->thread->writer, job->part, DUMP_RESIDENT_AT_RELEASE, count, 0);
    if (pages_are_sparse(job->part, count.resident))
        atomic_fetch_add(&volumes.released[job->watch.site],
                         size_of(job->part) * job->watch.weight * (SPARSE_FACTOR - 1));
    job->watch.range = job->part;
    job->watch.resident = count.resident;
    if (rss_snapshot_is_large_release(count.resident))
        thread_run(job->thread, snapshot_if_peak, job);
}

static void release(struct thread *thread, const struct watch *watch, struct address_range part)
{
    atomic_fetch_add(&volumes.released[watch->site], size_of(part) * watch->weight);
    struct job job = {thread, *watch, .part = part};
    if (pages_are_few(part))
        release_part(&job);
    else
        thread_run(thread, release_part, &job);
}

void residency_watch_block(struct thread *thread, uintptr_t block, size_t size, uint32_t stack)
{
    maybe_watch(thread, (struct address_range){block, block + size}, WATCH_BLOCK, stack, false);
}

void residency_release_block(struct thread *thread, uintptr_t block)
{
    struct watch watch;
    if (watch_take_block(block, &watch))
        release(thread, &watch, watch.range);
}

/* brk works in bytes, and the other calls in pages. */
static struct address_range mapped_range(uintptr_t address, size_t length, bool is_break)
{
    return (struct address_range){address, address + (is_break ? length : page_round_up(length))};
}

void residency_mapped(struct thread *thread, uintptr_t address, size_t length, uint32_t flags,
                      uint32_t stack)
{
    struct address_range range = mapped_range(address, length, flags & DUMP_MAP_BREAK);
    /* Of a file, mincore tells what the system has cached, not what this process has touched. */
    if (flags & DUMP_MAP_FILE || !length ||
        (flags & DUMP_MAP_NO_ACCESS && length > MAX_WATCHED_RESERVATION))
        return;
    if (flags & DUMP_MAP_SHARED)
        pages_note_shared(range);
    if (!(flags & DUMP_MAP_ALLOCATOR))
        maybe_watch(thread, range, WATCH_MAPPING, stack, flags & RESIDENCY_BLANK);
    else if (!(flags & DUMP_MAP_BREAK))
        watch_add(&(struct watch){
            .range = range, .resident = WATCH_UNMEASURED, .weight = 1, .kind = WATCH_ALLOCATOR});
}

static void unmap_part(struct watch *watch, void *argument)
{
    const struct job *unmapping = argument;
    struct address_range part = {MAX(unmapping->part.start, watch->range.start),
                                 MIN(unmapping->part.end, watch->range.end)};
    keep_part(*watch, watch->range.start, part.start);
    keep_part(*watch, part.end, watch->range.end);
    if (watch->kind == WATCH_MAPPING)
        release(unmapping->thread, watch, part);
}

void residency_unmapping(struct thread *thread, uintptr_t address, size_t length)
{
    struct job unmapping = {thread, .part = mapped_range(address, length, false)};
    watch_take_mappings(unmapping.part, unmap_part, &unmapping);
}

static void start(struct thread *thread)
{
    (void)thread;
    if (atomic_load(&volumes.watched))
        volumes = (struct volumes){0};
    if (process.is_forked)
        watches_after_fork();
    rss_snapshot_start();
}

static void on_interrupt(struct thread *thread, struct interrupt *interrupt)
{
    struct residency_state *state = thread->source_state[SOURCE_RESIDENCY];
    struct rusage usage = {0};
    if (!interrupt->is_tick || interrupt->in_profiler || interrupt->is_paused ||
        SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
        return;
    uint64_t faults = usage.ru_minflt + usage.ru_majflt;
    rss_snapshot_if_due(thread, SATURATING_SUB(faults, state->faults));
    state->faults = faults;
}

const struct source residency_source = {
    .modes = DUMP_MODE_HEAP,
    .thread_state_size = sizeof(struct residency_state),
    .start = start,
    .interrupt = on_interrupt,
    .finish = rss_snapshot_finish,
};
