#include "preload/sources/counters/event_set.h"

#include <errno.h>

enum {
    /* PERF_PMU_TYPE_SHIFT, which headers before Linux 5.13 lack. */
    PMU_TYPE_SHIFT = 32
};

static struct {
    bool is_known;
    size_t count;
    uint32_t types[EVENT_MAX_CORE_TYPES];
} hybrid;

/* Raw codes differ between types of core, so only generic events are opened on each. */
static bool needs_each_core_type(const struct perf_event_attr *attr)
{
    if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
        return false;
    if (!hybrid.is_known)
        hybrid.count = event_hybrid_pmus(hybrid.types);
    hybrid.is_known = true;
    return hybrid.count > 1;
}

int event_set_open(struct event_set *set, struct thread *thread, const struct perf_event_attr *attr,
                   unsigned options)
{
    *set = (struct event_set){0};
    if (!needs_each_core_type(attr))
        return perf_event_open(&set->members[0], thread, attr, options);
    for (size_t i = 0; i < hybrid.count; i++) {
        struct perf_event_attr member = *attr;
        member.config |= (uint64_t)hybrid.types[i] << PMU_TYPE_SHIFT;
        /* One control page would give the count of one type of core. */
        int error = perf_event_open(&set->members[i], thread, &member, options & ~PERF_PAGE);
        bool core_lacks_event = i > 0 && (error == ENOENT || error == EINVAL);
        if (error && !core_lacks_event) {
            event_set_close(set, thread);
            return error;
        }
    }
    return 0;
}

void event_set_close(struct event_set *set, struct thread *thread)
{
    for (size_t i = 0; i < COUNT_OF(set->members); i++)
        perf_event_close(&set->members[i], thread);
}

/* All members are enabled throughout, and each runs only while the thread is on its cores. */
bool event_set_read(const struct event_set *set, struct dump_count *count)
{
    *count = (struct dump_count){0};
    struct dump_count sum = {.enabled_ns = UINT64_MAX};
    if (!event_set_is_open(set))
        return false;
    for (size_t i = 0; i < COUNT_OF(set->members); i++) {
        uint64_t values[3];
        if (!perf_event_is_open(&set->members[i]))
            continue;
        if (!perf_event_read(&set->members[i], values, COUNT_OF(values)))
            return false;
        sum.value += values[0];
        sum.enabled_ns = MIN(sum.enabled_ns, values[1]);
        sum.running_ns += values[2];
    }
    *count = (struct dump_count){sum.value, sum.enabled_ns, MIN(sum.running_ns, sum.enabled_ns)};
    return true;
}

bool event_set_sent(const struct event_set *set, const siginfo_t *info)
{
    bool sent = false;
    for (size_t i = 0; i < COUNT_OF(set->members); i++)
        sent |= perf_event_sent(&set->members[i], info);
    return sent;
}

void event_set_control(const struct event_set *set, unsigned long request, const void *argument)
{
    for (size_t i = 0; i < COUNT_OF(set->members); i++)
        perf_event_control(&set->members[i], request, argument);
}
