#include "preload/sources/counters/counters.h"

#include "preload/dump/message.h"
#include "preload/sources/counters/counter_page.h"
#include "preload/sources/counters/opening.h"
#include "preload/sources/counters/totals.h"
#include "preload/thread/source.h"

static const char variable[] = "PROFINJ_COUNTERS";

struct counter {
    struct event event;
    struct process_event total;
    struct dump_counter *record;
};

size_t counter_count;

static struct counter *counters;

void thread_counters_open(struct thread_counters *own, struct thread *thread)
{
    for (size_t i = 0; i < counter_count; i++) {
        struct counter *counter = &counters[i];
        own->events[i] = (struct event_set){0};
        own->excluded[i] = 0;
        if (!counter->record || !event_set_is_open(&counter->total.set))
            continue;
        struct perf_event_attr attr = event_attributes(&counter->event);
        bool has_page = attr.type != PERF_TYPE_SOFTWARE &&
                        !event_open_on(thread, &counter->event, &attr, PERF_PAGE, &own->events[i]);
        if (!has_page && event_open_on(thread, &counter->event, &attr, 0, &own->events[i]))
            counter->record->flags |= DUMP_COUNTER_GAPS;
    }
}

void thread_counters_close(struct thread_counters *own, struct thread *thread)
{
    for (size_t i = 0; i < counter_count; i++)
        event_set_close(&own->events[i], thread);
}

void thread_counters_read(const struct thread_counters *own, struct dump_count *counts)
{
    for (size_t i = 0; i < counter_count; i++) {
        const struct event_set *event = &own->events[i];
        const struct perf_event_mmap_page *page = event->members[0].page;
        if (!ARCH_READS_PMU || !page || !counter_page_read(page, arch_read_pmu_counter, &counts[i]))
            event_set_read(event, &counts[i]);
        counts[i].value = SATURATING_SUB(counts[i].value, own->excluded[i]);
    }
}

void thread_counters_exclude_since(struct thread_counters *own, const struct dump_count *reading)
{
    struct dump_count now[DUMP_MAX_COUNTERS];
    thread_counters_read(own, now);
    for (size_t i = 0; i < counter_count; i++)
        own->excluded[i] += SATURATING_SUB(now[i].value, reading[i].value);
}

static void parse_list(void)
{
    counters = memory_map(DUMP_MAX_COUNTERS * sizeof *counters);
    const char *list = process.settings.counters;
    for (struct substring name; counters && event_list_next(&list, &name);) {
        if (counter_count == DUMP_MAX_COUNTERS) {
            message_say("%s: ignoring \"%s\"; expected at most %u events", variable, name.start,
                        DUMP_MAX_COUNTERS);
            return;
        }
        counter_count += event_parse_setting(variable, name, &counters[counter_count].event);
    }
}

static void open_totals(void *thread)
{
    struct live_space space = {0};
    for (struct counter *counter = counters; counter < counters + counter_count; counter++) {
        counter->total.attr = event_attributes(&counter->event);
        int error = process_event_open(&counter->total, thread, &counter->event);
        counter->record =
            event_record(&space, variable, &counter->event, &counter->total.attr, error);
        if (counter->record && !error)
            totals_follow(&counter->total, &counter->record->count, NULL);
    }
}

static bool is_wanted(void)
{
    return process.settings.counters;
}

static void start(struct thread *thread)
{
    if (!counters)
        parse_list();
    thread_run(thread, open_totals, thread);
}

const struct source counters_source = {
    .is_wanted = is_wanted,
    .start = start,
};
