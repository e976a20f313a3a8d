#include "analyzer/analyses/measure/counters.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/samples.h"

static bool next_counter(const struct dump *dump, bool is_sampled, size_t *index,
                         struct dump_counter *counter)
{
    while (dump_next_counter(dump, index, counter)) {
        if (counter->name[0] && !!(counter->flags & DUMP_COUNTER_SAMPLED) == is_sampled)
            return true;
    }
    return false;
}

static void *create(struct loader *loader)
{
    (void)loader;
    return xcalloc(1, sizeof(struct counters));
}

static int find_or_add(struct counters *counters, const char *name)
{
    for (size_t i = 0; i < counters->count; i++)
        if (strcmp(counters->items[i].name, name) == 0)
            return (int)i;
    if (counters->count == DUMP_MAX_COUNTERS)
        return -1;
    counters->items[counters->count].name = xstrdup(name);
    return (int)counters->count++;
}

static void begin(void *state, struct profile_process *process)
{
    struct counters *counters = state;
    bool is_added[DUMP_MAX_COUNTERS] = {0};
    size_t index = 0;
    for (size_t i = 0; i < DUMP_MAX_COUNTERS; i++) {
        struct dump_counter record;
        bool is_there = next_counter(process->dump, false, &index, &record);
        int found = is_there ? find_or_add(counters, record.name) : -1;
        /* A name that was given twice counts once. */
        counters->of_process[i] = found >= 0 && !is_added[found] ? found : -1;
        if (counters->of_process[i] < 0)
            continue;
        is_added[found] = true;
        struct counter *counter = &counters->items[found];
        counter->flags |= record.flags;
        count_add(&counter->count, &record.count);
        if (record.problem[0] && !counter->problem)
            counter->problem = xstrdup(record.problem);
    }
}

static void destroy(void *state)
{
    struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++) {
        free(counters->items[i].name);
        free(counters->items[i].problem);
    }
    free(counters);
}

const struct observer counters_observer = {.create = create, .begin = begin, .destroy = destroy};

bool event_is_in_dump(const struct dump *dump)
{
    struct dump_counter event;
    return next_counter(dump, true, &(size_t){0}, &event) && !event.problem[0];
}

static void note_event(void *state, struct profile_process *process)
{
    struct profile *profile = loader_profile(state);
    struct dump_counter event;
    if (!next_counter(process->dump, true, &(size_t){0}, &event))
        return;
    if (event.problem[0])
        warnings_add(&profile->warnings, "event-unavailable", "%s was not available to sample: %s",
                     event.name, event.problem);
    else if (event.flags & DUMP_COUNTER_GAPS)
        warnings_add(&profile->warnings, "event-gaps",
                     "%s could not be sampled on some threads; raise ulimit -n", event.name);
}

const struct observer event_notes_observer = {.begin = note_event};

static void add_event(void *loader, const struct record *record)
{
    loader_add(loader, METRIC_EVENT, &record->context, record_weight(record));
}

const struct observer event_observer = {.kinds = KIND_BIT(DUMP_EVENT), .record = add_event};
