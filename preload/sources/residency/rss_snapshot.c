#include "preload/sources/residency/rss_snapshot.h"

#include <sys/resource.h>

#include "preload/sources/cpu/cpu.h"
#include "preload/sources/residency/areas.h"
#include "preload/sources/residency/pages.h"
#include "preload/sources/status/status.h"
#include "preload/sys/usage.h"

enum {
    /* The budget: 25 ns a fault (a few percent of its cost), plus 0.25% of CPU time. */
    NS_PER_FAULT = 25,
    CPU_DIVISOR = 400,
    FIRST_COST_NS = 40000,
    MIN_FAULTS = 16,
    /* For a snapshot at exit: twice the faults of starting a program and the library. */
    MIN_FAULTS_AT_EXIT = 256,
    /* Releasing 1/32 of a new peak RSS takes a snapshot, if RSS is 1/256 above the last such. */
    RELEASE_DIVISOR = 32,
    RISE_DIVISOR = 256,
    MIN_RELEASE = 256 << 10,
    /* Once such snapshots have taken 1% of the CPU time and an allowance, RSS must rise by 1/8. */
    PEAK_CPU_DIVISOR = 100,
    PEAK_ALLOWANCE_NS = 1000000,
    COSTLY_RISE_DIVISOR = 8,
    /* Sparse ranges are measured again once the RSS outside all else has changed by 1/N of RSS. */
    CHANGE_DIVISOR = 32,
    MIN_CHANGE = 256 << 10,
};

static struct schedule {
    _Atomic bool is_running;
    _Atomic uint64_t faults; /* since the last snapshot */
    _Atomic uint64_t budget_ns;
    _Atomic uint64_t cost_ns;      /* of the last snapshot */
    _Atomic uint64_t peak_cost_ns; /* of all that were taken at a release */
    _Atomic uint64_t peak;         /* the highest RSS of any snapshot */
    _Atomic uint64_t release_peak; /* the RSS of the last that was taken at a release */
    _Atomic int64_t rest; /* the RSS outside all else, when sparse ranges were last measured */
    _Atomic bool has_rest;
} schedule;

struct rss_snapshot {
    struct writer *writer;
    struct glibc_heaps heaps;
    uint64_t in_mapped_blocks;   /* outside glibc's heaps */
    uint64_t in_other_allocator; /* in the mappings of one that is not glibc's */
    uint64_t in_mappings;
    uint64_t resident; /* in the whole process */
    bool has_sparse;
};

static void count_watch(struct rss_snapshot *snapshot, const struct watch *watch, uint64_t bytes)
{
    if (watch->kind == WATCH_ALLOCATOR)
        snapshot->in_other_allocator += bytes;
    else if (watch->kind == WATCH_MAPPING)
        snapshot->in_mappings += bytes * watch->weight;
    else if (!areas_heaps_hold(&snapshot->heaps, watch->range.start))
        snapshot->in_mapped_blocks += bytes * watch->weight;
}

static void measure_watch(struct watch *watch, struct rss_snapshot *snapshot)
{
    struct page_count count;
    if (!pages_count(watch->range, &count))
        return;
    count_watch(snapshot, watch, count.resident);
    if (count.resident != watch->resident && watch->kind != WATCH_ALLOCATOR)
        pages_write(snapshot->writer, watch->range, DUMP_RESIDENT_AT_SNAPSHOT, count, 0);
    watch->resident = count.resident;
}

static bool is_sparse(const struct watch *watch, const struct rss_snapshot *snapshot)
{
    return snapshot->resident && pages_are_sparse(watch->range, snapshot->resident);
}

static void measure_if_dense(struct watch *watch, void *argument)
{
    struct rss_snapshot *snapshot = argument;
    if (is_sparse(watch, snapshot))
        snapshot->has_sparse = true;
    else
        measure_watch(watch, snapshot);
}

static void measure_if_sparse(struct watch *watch, void *snapshot)
{
    if (is_sparse(watch, snapshot))
        measure_watch(watch, snapshot);
}

static void recall_if_sparse(struct watch *watch, void *snapshot)
{
    if (is_sparse(watch, snapshot) && watch->resident != WATCH_UNMEASURED)
        count_watch(snapshot, watch, watch->resident);
    else
        measure_if_sparse(watch, snapshot);
}

/*
 * Another malloc's blocks lie in its mappings. No hook sees glibc map its large blocks, so any
 * allocator's mappings beside it are those of an interpreter.
 */
static uint64_t in_allocator(const struct rss_snapshot *snapshot)
{
    uint64_t mapped = snapshot->in_other_allocator, blocks = snapshot->in_mapped_blocks;
    return snapshot->heaps.resident +
           (areas_allocator_is_glibc ? mapped + blocks : MAX(mapped, blocks));
}

/* `rest` is the RSS that nothing else explains. While that stays the same, so do sparse ranges. */
static void add_sparse_ranges(struct rss_snapshot *snapshot, int64_t rest)
{
    int64_t least = MAX(snapshot->resident / CHANGE_DIVISOR, MIN_CHANGE);
    bool has_changed = !atomic_exchange(&schedule.has_rest, true) ||
                       __builtin_llabs(rest - atomic_load(&schedule.rest)) >= least;
    if (has_changed)
        atomic_store(&schedule.rest, rest);
    watch_for_each(has_changed ? measure_if_sparse : recall_if_sparse, snapshot);
}

static void take_snapshot(struct thread *thread, struct resident_size size, struct watch *releasing)
{
    struct rss_snapshot snapshot = {.writer = &thread->writer, .resident = size.all};
    areas_find_heaps(&snapshot.heaps);
    watch_for_each(measure_if_dense, &snapshot);
    if (releasing)
        count_watch(&snapshot, releasing, releasing->resident);
    uint64_t stacks = areas_resident_in_stacks(), data = areas_resident_in_program_data();
    if (snapshot.has_sparse)
        add_sparse_ranges(&snapshot, (int64_t)(size.all - stacks - data - in_allocator(&snapshot) -
                                               snapshot.in_mappings));
    struct rusage usage = {0};
    SYSCALL(SYS_getrusage, RUSAGE_SELF, &usage);
    WRITE_RECORD(&thread->writer, DUMP_RSS_SNAPSHOT, .faults = usage.ru_minflt + usage.ru_majflt,
                 .resident = size.all, .shared = size.files, .allocator = in_allocator(&snapshot),
                 .stacks = stacks, .program_data = data);
    if (size.all > atomic_load(&schedule.peak))
        atomic_store(&schedule.peak, size.all);
}

static void try_take_snapshot(struct thread *thread, struct watch *releasing)
{
    if (atomic_exchange(&schedule.is_running, true))
        return;
    uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct resident_size size = status_read_resident(false);
    take_snapshot(thread, size, releasing);
    atomic_store(&schedule.cost_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    if (releasing) {
        atomic_fetch_add(&schedule.peak_cost_ns, atomic_load(&schedule.cost_ns));
        atomic_store(&schedule.release_peak, size.all);
    }
    atomic_store(&schedule.faults, 0);
    atomic_store(&schedule.budget_ns, 0);
    atomic_store(&schedule.is_running, false);
}

void rss_snapshot_start(void)
{
    schedule = (struct schedule){0};
}

void rss_snapshot_if_due(struct thread *thread, uint64_t faults)
{
    uint64_t budget_ns = faults * NS_PER_FAULT + clock_origin.kernel_tick_ns / CPU_DIVISOR;
    budget_ns += atomic_fetch_add(&schedule.budget_ns, budget_ns);
    faults += atomic_fetch_add(&schedule.faults, faults);
    uint64_t cost_ns = atomic_load(&schedule.cost_ns);
    if (faults >= MIN_FAULTS && budget_ns >= MAX(cost_ns, FIRST_COST_NS))
        try_take_snapshot(thread, NULL);
}

bool rss_snapshot_is_large_release(uint64_t resident)
{
    return resident >= MAX(atomic_load(&schedule.peak) / RELEASE_DIVISOR, MIN_RELEASE);
}

static bool can_afford_peak(void)
{
    uint64_t debt_ns = SATURATING_SUB(atomic_load(&schedule.peak_cost_ns), PEAK_ALLOWANCE_NS);
    return !debt_ns || debt_ns <= clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / PEAK_CPU_DIVISOR;
}

void rss_snapshot_if_peak(struct thread *thread, struct watch *releasing)
{
    uint64_t peak = atomic_load(&schedule.peak), last = atomic_load(&schedule.release_peak);
    uint64_t least = can_afford_peak() ? MAX(peak, last + last / RISE_DIVISOR)
                                       : peak + peak / COSTLY_RISE_DIVISOR;
    if (status_read_resident(false).all > least)
        try_take_snapshot(thread, releasing);
}

static bool has_many_faults(void)
{
    struct dump_usage used = usage_less(usage_of_process(NULL), &usage_start.earlier_process);
    return used.minor_faults >= MIN_FAULTS_AT_EXIT;
}

void rss_snapshot_finish(struct thread *thread)
{
    /* Even if another thread is taking a snapshot, since the exit will cut that one short. */
    if (watch_has_been_used() || atomic_load(&schedule.cost_ns) || has_many_faults()) {
        take_snapshot(thread, status_read_resident(true), NULL);
        cpu_charge_finish_to_profiler(thread);
    }
}
