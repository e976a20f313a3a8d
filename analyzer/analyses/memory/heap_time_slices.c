/* Cuts the heap's time into moments. Between two, flows are told and the window opens or shuts. */
#include "analyzer/analyses/memory/heap_state.h"
#include "analyzer/base/alloc.h"

enum {
    /* Some thousand heap records of a busy program. */
    TIME_SLICE_NS = 250000
};

void heap_forget_recent_sites(struct heap_process *now)
{
    free(now->recent_sites);
    now->recent_sites = xcalloc(now->process->dump->node_count, sizeof(*now->recent_sites));
}

void heap_start_activity(struct heap_process *now, struct heap_site *site)
{
    site->has_activity = true;
    *ARRAY_PUSH(now->active_sites, now->active_sites_count, now->active_sites_capacity) =
        site - now->sites;
}

static void tell_activity(struct heap *heap)
{
    struct heap_process *now = &heap->now;
    for (size_t i = 0; i < now->active_sites_count; i++) {
        struct heap_site *site = &now->sites[now->active_sites[i]];
        for (size_t j = 0; j < heap->of_activity.count; j++) {
            const struct heap_listener *listener = &heap->of_activity.items[j];
            listener->activity(listener->state, &site->context, &site->activity,
                               now->time_slice_ns);
        }
        site->activity = (struct heap_activity){0};
        site->has_activity = false;
    }
    now->active_sites_count = 0;
}

/* Returns when the phase that it leaves the heap in ends. */
static uint64_t pass_phases(struct heap *heap, uint64_t time_ns)
{
    struct heap_process *now = &heap->now;
    const struct filter *filter = &heap->profile->query.filter;
    if (now->phase == HEAP_BEFORE_WINDOW) {
        if (time_ns < filter->from_ns)
            return filter->from_ns;
        now->phase = HEAP_IN_WINDOW;
        heap_mark_peak(now, filter->from_ns);
        heap_forget_recent_sites(now);
    }
    if (now->phase == HEAP_IN_WINDOW && filter->to_ns) {
        if (time_ns <= filter->to_ns)
            return filter->to_ns;
        heap_add_live_and_peak(heap);
        now->phase = HEAP_AFTER_WINDOW;
        heap_forget_recent_sites(now);
    }
    return UINT64_MAX;
}

void heap_pass_time(struct heap *heap, uint64_t time_ns)
{
    tell_activity(heap);
    uint64_t phase_end_ns = pass_phases(heap, time_ns), end_ns = time_ns + TIME_SLICE_NS;
    heap->now.time_slice_ns = time_ns;
    heap->now.time_slice_end_ns = end_ns < phase_end_ns ? end_ns : phase_end_ns;
}
