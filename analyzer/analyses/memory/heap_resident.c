/* Checks the heap that was recorded against the resident memory that the kernel reports. */
#include <math.h>

#include "analyzer/analyses/memory/heap_state.h"

/* Memory outside the heap is reported from this size on, if it is this many times the heap. */
static const double min_unseen_bytes = 24 << 20;
static const double min_unseen_ratio = 2;

static void read_rss_snapshot(struct heap_process *now, const struct rss_snapshot_record *rss)
{
    struct heap_resident *resident = &now->resident;
    /* What the program took with sbrk lies in the range that is measured as glibc's heap. */
    double seen = fmax((double)rss->allocator - resident->break_bytes, 0);
    double unseen = (double)rss->resident - (double)rss->shared - (double)rss->stacks - seen;
    if (!resident->has_snapshot && now->process->dump->header.flags & DUMP_FORKED)
        resident->inherited = unseen;
    resident->has_snapshot = true;
    resident->most_seen = fmax(resident->most_seen, fmax(seen, now->live_bytes));
    if (unseen - resident->inherited > resident->most_unseen) {
        resident->most_unseen = unseen - resident->inherited;
        resident->is_static_data = (double)rss->program_data > unseen / 2;
    }
}

void heap_resident_record(struct heap_process *now, const struct record *record)
{
    struct heap_resident *resident = &now->resident;
    if (record->kind == DUMP_RSS_SNAPSHOT && record->rss_snapshot.resident) {
        read_rss_snapshot(now, &record->rss_snapshot);
    } else if (record->kind == DUMP_STATUS && record->status.resident) {
        if (!resident->peak || record->status.resident_shared < resident->least_files)
            resident->least_files = record->status.resident_shared;
        resident->peak = record->status.peak_resident;
    }
}

/* Where frees were skipped, all that was allocated stands in for the peak. */
static double most_heap_bytes(const struct heap_process *now)
{
    double allocated = 0;
    for (size_t i = 0; i < now->sites.count; i++)
        allocated += now->sites.items[i].bytes.value;
    return fmax(now->resident.most_seen, now->epoch > 1 ? now->peak_bytes : allocated);
}

void heap_resident_end(struct heap *heap)
{
    struct heap_resident *resident = &heap->now.resident;
    const struct dump_header *header = &heap->now.process->dump->header;
    if (header->end != DUMP_END_NONE && header->stop == DUMP_STOP_NONE)
        resident->ceiling = fmax((double)resident->peak - (double)resident->least_files, 0);

    /* Large blocks from while recording was paused are in no figure. */
    if (header->flags & DUMP_WINDOWED || resident->most_unseen < min_unseen_bytes ||
        resident->most_unseen < min_unseen_ratio * most_heap_bytes(&heap->now) ||
        resident->most_unseen <= heap->caveats.unseen_bytes)
        return;
    heap->caveats.unseen_in = heap->now.process;
    heap->caveats.unseen_bytes = resident->most_unseen;
    heap->caveats.is_static_data = resident->is_static_data;
}

struct heap_caveats heap_caveats(const struct profile *profile)
{
    const struct heap *heap = profile_observer(profile, &heap_observer);
    return heap ? heap->caveats : (struct heap_caveats){0};
}
