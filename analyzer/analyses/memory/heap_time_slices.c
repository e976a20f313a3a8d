/*
 * Cuts the replay into short time slices. The sites' activity is published, and the query's window
 * is checked, only between slices and not at each record.
 */
#include "analyzer/analyses/memory/heap_state.h"
#include "analyzer/base/alloc.h"

enum {
    /* A few thousand heap records of a busy program. */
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
        site - now->sites.items;
}

static void publish_activity(struct heap *heap)
{
    struct heap_process *now = &heap->now;
    for (size_t i = 0; i < now->active_sites_count; i++) {
        struct heap_site *site = &now->sites.items[now->active_sites[i]];
        memory_publish(&heap->subscribers[SITE_WAS_ACTIVE],
                       (struct memory_event){.site = site, .time_ns = now->time_slice_ns});
        site->activity = (struct site_activity){0};
        site->has_activity = false;
    }
    now->active_sites_count = 0;
}

/* Moves to the phase that contains `time_ns`, and returns the time when that phase ends. */
static uint64_t advance_phase(struct heap *heap, uint64_t time_ns)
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

void heap_advance(struct heap *heap, uint64_t time_ns)
{
    publish_activity(heap);
    uint64_t phase_end_ns = advance_phase(heap, time_ns), end_ns = time_ns + TIME_SLICE_NS;
    heap->now.time_slice_ns = time_ns;
    heap->now.time_slice_end_ns = end_ns < phase_end_ns ? end_ns : phase_end_ns;
}
