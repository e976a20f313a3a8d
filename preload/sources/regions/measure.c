/*
 * profinj_measure: times batches of calls, each beside a batch of an empty function, and takes the
 * difference of the medians. A batch is much shorter than a kernel tick, so a sample or a switch of
 * threads spoils few of them, and the median does not move.
 *
 * The processor runs a function's first few nanoseconds of work while it is still completing the
 * call, so the empty function's time is too much to subtract. Two chains of multiplications, one
 * twice as long as the other, show how much a call adds to work that outlasts it.
 */
#include "preload/sources/heap/heap.h"
#include "preload/sources/regions/marks.h"
#include "preload/sources/regions/stopwatch.h"
#include "preload/thread/perf.h"

enum {
    BATCH_NS = 20000,
    WARM_UP_NS = 5000000,
    MIN_TOTAL_NS = 25000000,
    MAX_TOTAL_NS = 1000000000,
    MIN_BATCHES = 4,
    MAX_BATCHES = 1 << 14,
    CHAIN_BATCHES = 101,
    CHAIN_CALLS = 200,
};

static const double settled_share = 0.01;
static const double settled_ns = 0.1;
/* A function outlasts an empty one if it takes this much longer, as a share of that. */
static const double outlasting_share = 0.05;

/* Times are ns for one call. */
struct measurement {
    void (*function)(void *);
    void *argument;
    double unit_ns;
    uint64_t calls;
    uint64_t batch_calls;
    size_t batch_count;
    bool is_settled;
    double overlapped_share;
    struct heap_totals heap; /* before the first call */
    float times[MAX_BATCHES];
    float empty[MAX_BATCHES];
};

EXPORT double profinj_measure(const char *name, void (*function)(void *), void *argument);

static void do_nothing(void *argument)
{
    (void)argument;
}

static ALWAYS_INLINE void multiply(uint64_t *value, int count)
{
    uint64_t product = *value;
#pragma GCC unroll 32
    for (int i = 0; i < count; i++) {
        product *= product;
        __asm__ volatile("" : "+r"(product));
    }
    *value = product;
}

static void short_chain(void *value)
{
    multiply(value, 16);
}

static void long_chain(void *value)
{
    multiply(value, 32);
}

/* Each call waits for the one before, or the processor would overlap them and hide part of each. */
static NOINLINE double time_calls(void (*function)(void *), void *argument, uint64_t count)
{
    __asm__("" : "+r"(function));
    uint64_t start = stopwatch_read();
    for (uint64_t i = 0; i < count; i++) {
        function(argument);
        arch_serialize();
    }
    uint64_t end = stopwatch_read();
    return (double)SATURATING_SUB(end, start) / (double)count;
}

static double time_batch(struct measurement *measurement)
{
    measurement->calls += measurement->batch_calls;
    return measurement->unit_ns *
           time_calls(measurement->function, measurement->argument, measurement->batch_calls);
}

/* Also chooses `batch_calls`, so that a batch takes BATCH_NS. */
static void warm_up(struct measurement *measurement)
{
    uint64_t end_ns = clock_monotonic_ns() + WARM_UP_NS;
    double fastest_ns = BATCH_NS;
    measurement->batch_calls = 1;
    do {
        double ns = time_batch(measurement);
        fastest_ns = MAX(MIN(ns, fastest_ns), 1);
        measurement->batch_calls = (uint64_t)(BATCH_NS / fastest_ns);
    } while (clock_monotonic_ns() < end_ns);
}

/* Shell's sort, because qsort may allocate. */
static void sort(float *values, size_t count)
{
    for (size_t gap = count / 2; gap; gap = gap == 2 ? 1 : gap * 5 / 11)
        for (size_t i = gap; i < count; i++) {
            float value = values[i];
            size_t at = i;
            for (; at >= gap && values[at - gap] > value; at -= gap)
                values[at] = values[at - gap];
            values[at] = value;
        }
}

static double quantile(const float *sorted, size_t count, double share)
{
    return sorted[(size_t)(share * (double)(count - 1) + 0.5)];
}

static double sort_for_median(float *values, size_t count)
{
    sort(values, count);
    return quantile(values, count, 0.5);
}

static double net_median(struct measurement *measurement, size_t first, size_t count)
{
    return sort_for_median(measurement->times + first, count) -
           sort_for_median(measurement->empty + first, count);
}

/* The part of an empty call's time that a function's own work overlaps, from 0 to 1. */
static double overlapped_share(void)
{
    float shares[CHAIN_BATCHES];
    uint64_t value = 3;
    for (size_t i = 0; i < CHAIN_BATCHES; i++) {
        double empty = time_calls(do_nothing, NULL, CHAIN_CALLS);
        double added = 2 * time_calls(short_chain, &value, CHAIN_CALLS);
        added -= time_calls(long_chain, &value, CHAIN_CALLS);
        shares[i] = empty > 0 ? (float)(1 - added / empty) : 0;
    }
    double share = sort_for_median(shares, CHAIN_BATCHES);
    return MIN(MAX(share, 0), 1);
}

/* Doubles the number of batches until the new half agrees with the old. */
static void repeat_until_settled(struct measurement *measurement)
{
    uint64_t start_ns = clock_monotonic_ns();
    size_t count = 0;
    for (size_t goal = MIN_BATCHES; goal <= MAX_BATCHES && !measurement->is_settled; goal *= 2) {
        for (; count < goal; measurement->batch_count = ++count) {
            if (count >= MIN_BATCHES && clock_monotonic_ns() - start_ns > MAX_TOTAL_NS)
                return;
            double empty =
                measurement->unit_ns * time_calls(do_nothing, NULL, measurement->batch_calls);
            measurement->empty[count] = (float)empty;
            measurement->times[count] = (float)time_batch(measurement);
        }
        if (clock_monotonic_ns() - start_ns < MIN_TOTAL_NS)
            continue;
        double before = net_median(measurement, 0, goal / 2);
        double after = net_median(measurement, goal / 2, goal / 2);
        measurement->is_settled =
            __builtin_fabs(after - before) <= MAX(settled_share * after, settled_ns);
    }
}

static void disable_events(void *thread)
{
    perf_events_control(thread, PERF_EVENT_IOC_DISABLE);
}

static void enable_events(void *thread)
{
    perf_events_control(thread, PERF_EVENT_IOC_ENABLE);
}

static void run_in_profiler(void (*function)(void *))
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    thread_run(thread, function, thread);
    thread_leave(thread);
}

/* Turns off perf events and heap sampling, which, unlike ticks, could hit every batch. */
static void repeat_undisturbed(struct measurement *measurement)
{
    run_in_profiler(disable_events);
    uint64_t countdown = heap_counter.countdown;
    heap_set_countdown(INT64_MAX);
    repeat_until_settled(measurement);
    measurement->overlapped_share = overlapped_share();
    heap_set_countdown(countdown);
    run_in_profiler(enable_events);
}

static uint64_t picoseconds(double ns)
{
    return (uint64_t)(MAX(ns, 0) * 1000);
}

/* Returns the median. */
static double record(struct measurement *measurement, uint32_t region, double first_ns)
{
    size_t count = measurement->batch_count;
    const float *times = measurement->times;
    double empty = sort_for_median(measurement->empty, count);
    double median = sort_for_median(measurement->times, count);
    if (median > empty * (1 + outlasting_share))
        empty *= 1 - measurement->overlapped_share;
    median -= empty;
    double spread = (quantile(times, count, 0.75) - quantile(times, count, 0.25)) / 2;
    struct heap_totals heap = heap_thread_totals();
    struct thread *thread = thread_enter();
    if (thread) {
        WRITE_RECORD(&thread->writer, DUMP_MEASUREMENT, .region = region,
                     .calls = measurement->calls, .is_settled = measurement->is_settled,
                     .first_ps = picoseconds(first_ns), .min_ps = picoseconds(times[0] - empty),
                     .median_ps = picoseconds(median),
                     .p99_ps = picoseconds(quantile(times, count, 0.99) - empty),
                     .spread_ps = picoseconds(spread), .overhead_ps = picoseconds(empty),
                     .allocations = heap.count - measurement->heap.count,
                     .allocated_bytes = heap.bytes - measurement->heap.bytes);
        thread_leave(thread);
    }
    return MAX(median, 0);
}

double profinj_measure(const char *name, void (*function)(void *), void *argument)
{
    struct measurement *measurement = function ? memory_map(sizeof *measurement) : NULL;
    if (!measurement)
        return -1;
    double ns = -1;
    if (marks_begin_untimed(&name)) {
        measurement->heap = heap_thread_totals();
        time_calls(do_nothing, NULL, 1);
        double first = time_calls(function, argument, 1);
        first -= time_calls(do_nothing, NULL, 1);
        profinj_end(name);

        uint32_t region = marks_begin_untimed(&name);
        measurement->function = function;
        measurement->argument = argument;
        measurement->unit_ns = stopwatch_unit_ns();
        measurement->calls = 1;
        warm_up(measurement);
        measurement->unit_ns = stopwatch_unit_ns();
        repeat_undisturbed(measurement);
        profinj_end(name);
        ns = record(measurement, region, first * measurement->unit_ns);
    }
    memory_unmap(measurement, sizeof *measurement);
    return ns;
}
