/*
 * Marks the wall time in which a thread had nothing to do. A thread is idle by design if it spends
 * nearly all its time waiting for an event, and does little beside the busiest thread of the run.
 */
#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/patterns.h"
#include "analyzer/profile/loader.h"

/* The most work that an idle thread does, as a share of its own time and of the busiest thread's.
 */
#define MAX_IDLE_WORK 0.1
#define MAX_IDLE_WORK_OF_BUSIEST 0.5
/* If even the busiest thread does less, the waits are all that there is to show. */
#define MIN_BUSIEST_SHARE 0.02
#define MIN_BUSIEST_NS 50e6

struct thread_time {
    double event_ns;
    double work_ns;
};

static bool is_for_lock(const struct profile *profile, enum node_id stack)
{
    static const char *const locks[] = {"*[Mm]utex*lock*", "*rwlock*",    "*RwLock*",
                                        "*lll_lock*",      "*_contended", NULL};
    enum {
        LIBRARY_FRAMES = 6
    };
    for (int i = 0; stack && i < LIBRARY_FRAMES; i++, stack = profile->nodes[stack].parent) {
        if (name_matches(profile->nodes[stack].frame->function->name, locks))
            return true;
    }
    return false;
}

/* Inside a marked region, any wait is part of the work. */
static bool waits_for_event(const struct profile *profile, const struct profile_entry *entry)
{
    static const char *const calls[] = {"epoll_*wait*", "*poll",         "*select*",   "accept*",
                                        "pause",        "rt_sig*",       "*nanosleep", "wait*",
                                        "futex*",       "io_*getevents", NULL};
    const struct profile_node *leaf = &profile->nodes[entry->stack];
    if (leaf->kind != NODE_STATE || entry->region)
        return false;
    const char *call = profile_wait_name(profile, leaf->frame->function->name);
    return call && name_matches(call, calls) && !is_for_lock(profile, leaf->parent);
}

void idle_waits_mark(struct profile *profile)
{
    const struct profile_series *wall = &profile->series[METRIC_WALL];
    if (wall->count == 0)
        return;
    AUTO_FREE struct thread_time *times = xcalloc(profile->thread_count, sizeof(*times));
    AUTO_FREE bool *is_event = xcalloc(wall->count, sizeof(*is_event));
    double busiest_ns = 0;
    for (size_t i = 0; i < wall->count; i++) {
        const struct profile_entry *entry = &wall->entries[i];
        struct thread_time *time = &times[entry->thread];
        is_event[i] = waits_for_event(profile, entry);
        if (is_event[i])
            time->event_ns += entry->weight.value;
        else if (!(entry->flags & SAMPLE_RUNNABLE))
            time->work_ns += entry->weight.value;
        busiest_ns = fmax(busiest_ns, time->work_ns);
    }
    double longest_ns = 0;
    for (size_t i = 0; i < profile->thread_count; i++)
        longest_ns = fmax(longest_ns, times[i].event_ns + times[i].work_ns);
    if (busiest_ns < fmax(MIN_BUSIEST_NS, MIN_BUSIEST_SHARE * longest_ns))
        return;
    for (size_t i = 0; i < wall->count; i++) {
        struct profile_entry *entry = &wall->entries[i];
        const struct thread_time *time = &times[entry->thread];
        if (is_event[i] && time->work_ns < MAX_IDLE_WORK * (time->work_ns + time->event_ns) &&
            time->work_ns < MAX_IDLE_WORK_OF_BUSIEST * busiest_ns) {
            entry->flags |= SAMPLE_IDLE;
            profile->idle_ns += entry->weight.value;
        }
    }
}
