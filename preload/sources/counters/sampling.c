/* PROFINJ_EVENT: samples a stack every N occurrences of a perf event. */
#include <string.h>

#include "preload/sources/counters/counters.h"
#include "preload/sources/counters/opening.h"
#include "preload/thread/source.h"
#include "preload/thread/window.h"

static const char variable[] = "PROFINJ_EVENT";

enum {
    /* A shorter period could raise signals faster than the thread can take them. */
    MIN_CLOCK_PERIOD = 100000,
    MIN_HARDWARE_PERIOD = 10000,
};

struct sampler {
    struct event_set event;
    uint64_t period;
    uint64_t counted; /* the count that has been written, or dropped while paused */
};

struct event_thread {
    struct sampler samplers[2];
};

static struct event parts[2];
static size_t part_count;
static struct dump_counter *record;

/*
 * page-faults signals before the fault is handled, so the fault would restart for ever. The minor
 * and major events count afterwards, so they are used instead.
 */
static void split_page_faults(void)
{
    if (parts[0].type != PERF_TYPE_SOFTWARE || parts[0].config[0] != PERF_COUNT_SW_PAGE_FAULTS)
        return;
    parts[part_count++] = parts[0];
    parts[0].config[0] = PERF_COUNT_SW_PAGE_FAULTS_MIN;
    parts[1].config[0] = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
}

static void try_open(void *thread)
{
    struct perf_event_attr attr = event_sampling_attributes(&parts[0]);
    struct event_set trial;
    int error = event_open_on(thread, &parts[0], &attr, 0, &trial);
    event_set_close(&trial, thread);
    record = event_record(&(struct live_space){0}, variable, &parts[0], &attr, error);
    if (error)
        record = NULL;
}

static bool is_wanted(void)
{
    return process.settings.event;
}

static void start(struct thread *thread)
{
    const char *text = process.settings.event;
    struct event *event = &parts[0];
    if (!process.is_forked &&
        event_parse_setting(variable, substring_trim(text, strlen(text)), event)) {
        if (event_is_clock(event))
            event->period = MAX(event->period, MIN_CLOCK_PERIOD);
        else if (event->type != PERF_TYPE_SOFTWARE)
            event->period = MAX(event->period, MIN_HARDWARE_PERIOD);
        part_count = 1;
        split_page_faults();
    }
    if (part_count)
        thread_run(thread, try_open, thread);
}

static void begin_thread(struct thread *thread)
{
    struct event_thread *state = thread->source_state[SOURCE_EVENT];
    for (size_t i = 0; record && i < part_count; i++) {
        struct perf_event_attr attr = event_sampling_attributes(&parts[i]);
        state->samplers[i].period = attr.sample_period;
        if (event_open_on(thread, &parts[i], &attr, PERF_SIGNALS, &state->samplers[i].event))
            record->flags |= DUMP_COUNTER_GAPS;
    }
}

static uint64_t unrecorded(const struct sampler *sampler)
{
    struct dump_count now;
    if (!event_set_read(&sampler->event, &now))
        return 0;
    uint64_t value = now.value;
    if (now.running_ns && now.running_ns < now.enabled_ns)
        value = (unsigned __int128)value * now.enabled_ns / now.running_ns;
    return SATURATING_SUB(value, sampler->counted);
}

/* A period that varies around its mean avoids aliasing with loops. */
static void vary_period(struct thread *thread, struct sampler *sampler)
{
    uint64_t spread = parts[0].period / 4;
    sampler->period = parts[0].period - spread + thread_random(thread) % (2 * spread + 1);
    if (spread)
        event_set_control(&sampler->event, PERF_EVENT_IOC_PERIOD, &sampler->period);
}

/*
 * When two events overflow at once, only one of their signals arrives. And a software event
 * overflows once, far too early, after each change of its period.
 */
static bool is_due(const struct sampler *sampler, uint64_t count, const siginfo_t *info)
{
    return count >=
           (event_set_sent(&sampler->event, info) ? (sampler->period + 1) / 2 : sampler->period);
}

/* Whether the handler's own work can cause the next overflow. */
static bool runs_in_handler(void)
{
    return parts[0].type != PERF_TYPE_SOFTWARE || event_is_clock(&parts[0]);
}

static void interrupt(struct thread *thread, struct interrupt *interrupt)
{
    if (interrupt->in_profiler || interrupt->is_tick)
        return;
    struct event_thread *state = thread->source_state[SOURCE_EVENT];
    for (struct sampler *sampler = state->samplers; sampler < state->samplers + part_count;
         sampler++) {
        uint64_t count = unrecorded(sampler);
        if (!is_due(sampler, count, interrupt->info) ||
            (runs_in_handler() && !interrupt_may_walk(thread, interrupt)))
            continue;
        sampler->counted += count;
        if (!interrupt->is_paused) {
            uint32_t stack = interrupt_stack(thread, interrupt);
            WRITE_RECORD(&thread->writer, DUMP_EVENT, .stack = stack, .count = count,
                         .flags = interrupt->flags);
        }
        vary_period(thread, sampler);
    }
}

static void flush_thread(struct thread *self, struct thread *thread)
{
    struct event_thread *state = thread->source_state[SOURCE_EVENT];
    for (size_t i = 0; i < part_count; i++) {
        uint64_t count = unrecorded(&state->samplers[i]);
        state->samplers[i].counted += count;
        if (count && window_is_open(self))
            WRITE_RECORD(&self->writer, DUMP_EVENT, .count = count, .flags = DUMP_SAMPLE_REMAINDER);
    }
}

static void end_thread(struct thread *thread)
{
    struct event_thread *state = thread->source_state[SOURCE_EVENT];
    for (size_t i = 0; i < part_count; i++)
        event_set_close(&state->samplers[i].event, thread);
}

const struct source event_source = {
    .is_wanted = is_wanted,
    .thread_state_size = sizeof(struct event_thread),
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = interrupt,
    .flush_thread = flush_thread,
    .end_thread = end_thread,
};
