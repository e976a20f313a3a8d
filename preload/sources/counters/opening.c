#include "preload/sources/counters/opening.h"

#include "preload/dump/message.h"
#include "preload/sys/text.h"

/* Every process of a run would print the same warning, so only the first does. */
#define WARN_ONCE_PER_RUN(...)                                                           \
    message_send(process.is_first && !process.is_forked ? MESSAGE_STDERR : MESSAGE_DUMP, \
                 __VA_ARGS__)

struct target {
    struct thread *thread;
    unsigned options;
    struct event_set *opened;
};

static int open_target(const struct perf_event_attr *attr, void *argument)
{
    struct target *target = argument;
    return event_set_open(target->opened, target->thread, attr, target->options);
}

int event_open_on(struct thread *thread, const struct event *event, struct perf_event_attr *attr,
                  unsigned options, struct event_set *opened)
{
    *opened = (struct event_set){0};
    return event_open(event, attr, open_target, &(struct target){thread, options, opened});
}

const char *event_refusal(const struct event *event, int error)
{
    return process.settings.perf ? event_explain(event, error) : "PROFINJ_PERF is off";
}

bool event_parse_setting(const char *variable, struct substring text, struct event *event)
{
    if (event_parse(text, event))
        return true;
    WARN_ONCE_PER_RUN("%s: ignoring \"%.*s\"; expected %s", variable, (int)text.length, text.start,
                      EVENT_ACCEPTED);
    return false;
}

struct dump_counter *event_record(struct live_space *space, const char *variable,
                                  const struct event *event, const struct perf_event_attr *attr,
                                  int error)
{
    struct dump_counter *record = live_add(space, DUMP_COUNTER, sizeof *record);
    if (!record)
        return NULL;
    text_format(record->name, sizeof record->name, "%s", event->name);
    record->period = attr->sample_period;
    record->flags = attr->sample_period ? DUMP_COUNTER_SAMPLED : 0;
    if (event_is_clock(event))
        record->flags |= DUMP_COUNTER_NS;
    else if (attr->exclude_kernel && !error)
        record->flags |= DUMP_COUNTER_USER_ONLY;
    if (error) {
        text_format(record->problem, sizeof record->problem, "%s", event_refusal(event, error));
        WARN_ONCE_PER_RUN("%s: %s is not available: %s", variable, event->name, record->problem);
    }
    return record;
}
