#include "preload/sources/faults/period.h"

enum {
    MIN_MINOR_PERIOD = 32,
    /* The period soon rises to USUAL_PERIOD, and in a long run to MAX_PERIOD. */
    USUAL_PERIOD = 256,
    MAX_PERIOD = 1024,
    SAMPLES_IN_SHORT_RUN = 24,
    SAMPLES_IN_LONG_RUN = 400,
    /* Faults this far apart take little of the time, and so get fewer samples. */
    SPARSE_NS = 12000,
    SAMPLES_IF_SPARSE = 32,
    /* Each change of the period makes the kernel send one extra sample. */
    SAMPLES_BETWEEN_CHANGES = 24,
};

static bool is_prime(uint64_t number)
{
    for (uint64_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return true;
}

static uint64_t automatic_period(const struct fault_period *period, uint64_t count)
{
    uint64_t early = MIN(count / SAMPLES_IN_SHORT_RUN, USUAL_PERIOD);
    uint64_t samples = period->is_sparse ? SAMPLES_IF_SPARSE : SAMPLES_IN_LONG_RUN;
    uint64_t late = MIN(count / samples, MAX_PERIOD);
    return MAX(MAX(early, late), period->minimum);
}

static uint64_t draw_period(struct fault_period *period, struct thread *thread, uint64_t count)
{
    uint64_t mean = process.settings.fault_period;
    if (!mean)
        mean = automatic_period(period, count);
    uint64_t spread = MAX(mean / 4, mean > 1);
    uint64_t drawn = mean - spread + thread_random(thread) % (2 * spread + 1);
    while (!is_prime(drawn))
        drawn++;
    bool is_exact = process.settings.fault_period == 1;
    period->next_change = is_exact ? UINT64_MAX : count + SAMPLES_BETWEEN_CHANGES * drawn;
    return drawn;
}

uint64_t fault_period_first(struct fault_period *period, struct thread *thread, bool is_major)
{
    *period = (struct fault_period){.minimum = is_major ? 1 : MIN_MINOR_PERIOD,
                                    .changed_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID)};
    return draw_period(period, thread, 0);
}

void fault_period_vary(struct fault_period *period, struct thread *thread,
                       const struct perf_event *event, uint64_t count)
{
    if (!perf_event_is_open(event) || count < period->next_change)
        return;
    uint64_t now = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    period->is_sparse = now - period->changed_ns > (count - period->changed_count) * SPARSE_NS;
    period->changed_ns = now;
    period->changed_count = count;
    uint64_t faults = draw_period(period, thread, count);
    perf_event_control(event, PERF_EVENT_IOC_PERIOD, &faults);
}
