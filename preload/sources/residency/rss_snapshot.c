#include "preload/sources/residency/rss_snapshot.h"

#include <sys/resource.h>

#include "preload/sources/residency/areas.h"
#include "preload/sources/residency/pages.h"
#include "preload/sources/status/status.h"
#include "preload/sys/usage.h"

enum {
    /* What may be spent on surveys: a few percent of a fault, and a small part of CPU time. */
    NS_PER_FAULT = 25,
    CPU_DIVISOR = 400,
    FIRST_COST_NS = 40000,
    MIN_FAULTS = 16,
    /* Twice what it takes to start a program and the library. */
    FAULTS_WORTH_OWNERS = 256,
    /* A release ends a peak if it is this part of it, and a peak is new if it is higher by that. */
    RELEASE_DIVISOR = 32,
    RISE_DIVISOR = 256,
    MIN_RELEASE = 256 << 10,
};

static struct schedule {
    _Atomic bool is_under_way;
    _Atomic uint64_t faults; /* since the last survey */
    _Atomic uint64_t earned_ns;
    _Atomic uint64_t cost_ns; /* of the last survey */
    _Atomic uint64_t peak;    /* the most resident bytes in any survey */
} schedule;

struct rss_snapshot {
    struct writer *writer;
    struct glibc_heaps heaps;
    uint64_t in_lone_blocks;     /* outside glibc's heaps */
    uint64_t in_other_allocator; /* in the mappings of one that is not glibc's */
};

static void rss_snapshot_watch(struct watch *watch, void *argument)
{
    struct rss_snapshot *rss_snapshot = argument;
    struct page_count count;
    if (!pages_count(watch->range, &count))
        return;
    if (watch->kind == WATCH_ALLOCATOR) {
        rss_snapshot->in_other_allocator += count.resident;
        return;
    }
    if (watch->kind == WATCH_BLOCK && !areas_heaps_hold(&rss_snapshot->heaps, watch->range.start))
        rss_snapshot->in_lone_blocks += count.resident * watch->weight;
    if (count.resident != watch->resident)
        pages_write(rss_snapshot->writer, watch->range, DUMP_RESIDENT_AT_SNAPSHOT, count, 0);
    watch->resident = count.resident;
}

static void take_rss_snapshot(struct thread *thread, struct resident_size size,
                              struct watch *leaving)
{
    struct rss_snapshot rss_snapshot = {.writer = &thread->writer};
    areas_find_heaps(&rss_snapshot.heaps);
    watch_for_each(rss_snapshot_watch, &rss_snapshot);
    if (leaving)
        rss_snapshot_watch(leaving, &rss_snapshot);
    /* Another allocator's blocks are inside its mappings; glibc maps its large ones unseen. */
    uint64_t in_allocator = rss_snapshot.heaps.resident +
                            MAX(rss_snapshot.in_other_allocator, rss_snapshot.in_lone_blocks);
    struct rusage usage = {0};
    SYSCALL(SYS_getrusage, RUSAGE_SELF, &usage);
    WRITE_RECORD(&thread->writer, DUMP_RSS_SNAPSHOT, .faults = usage.ru_minflt + usage.ru_majflt,
                 .resident = size.all, .shared = size.files, .allocator = in_allocator,
                 .stacks = areas_resident_in_stacks(),
                 .program_data = areas_resident_in_program_data());
    if (size.all > atomic_load(&schedule.peak))
        atomic_store(&schedule.peak, size.all);
}

static void take_rss_snapshot_unless_under_way(struct thread *thread, struct watch *leaving)
{
    if (atomic_exchange(&schedule.is_under_way, true))
        return;
    uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    take_rss_snapshot(thread, status_read_resident(false), leaving);
    atomic_store(&schedule.cost_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    atomic_store(&schedule.faults, 0);
    atomic_store(&schedule.earned_ns, 0);
    atomic_store(&schedule.is_under_way, false);
}

void rss_snapshot_start(void)
{
    schedule = (struct schedule){0};
}

void rss_snapshot_if_earned(struct thread *thread, uint64_t faults)
{
    uint64_t earned_ns = faults * NS_PER_FAULT + clock_origin.kernel_tick_ns / CPU_DIVISOR;
    earned_ns += atomic_fetch_add(&schedule.earned_ns, earned_ns);
    faults += atomic_fetch_add(&schedule.faults, faults);
    uint64_t cost_ns = atomic_load(&schedule.cost_ns);
    if (faults >= MIN_FAULTS && earned_ns >= MAX(cost_ns, FIRST_COST_NS))
        take_rss_snapshot_unless_under_way(thread, NULL);
}

void rss_snapshot_if_peak(struct thread *thread, struct watch *leaving)
{
    uint64_t peak = atomic_load(&schedule.peak);
    if (leaving->resident >= MAX(peak / RELEASE_DIVISOR, MIN_RELEASE) &&
        status_read_resident(false).all > peak + peak / RISE_DIVISOR)
        take_rss_snapshot_unless_under_way(thread, leaving);
}

static bool has_faulted_much(void)
{
    struct dump_usage used = usage_less(usage_of_process(NULL), &usage_start.earlier_process);
    return used.minor_faults >= FAULTS_WORTH_OWNERS;
}

void rss_snapshot_finish(struct thread *thread)
{
    /* Another thread's survey is no help: the exit will cut it short. */
    if (watch_has_been_used() || atomic_load(&schedule.cost_ns) || has_faulted_much())
        take_rss_snapshot(thread, status_read_resident(true), NULL);
}
