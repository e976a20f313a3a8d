/* A call is recorded when it ends, after its samples, so the calls are read in a pass of their own.
 */
#include "analyzer/profile/slow_calls.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/replay.h"
#include "analyzer/profile/loader.h"
#include "preload/common/compiler.h"

static double units_to_ns(const struct dump *dump, uint64_t units)
{
    return ldexp((double)units * (double)dump->ns_per_unit, -32);
}

/* Of one thread, in order of time. Each ended at or before its record. */
struct preemptions {
    uint32_t thread;
    struct preemption {
        uint64_t time_ns, ns;
    } * items;
    size_t count;
    size_t capacity;
};

static double preempted_ns_since(const struct preemptions *preemptions, uint64_t start_ns)
{
    double sum = 0;
    for (size_t i = preemptions->count; i > 0 && preemptions->items[i - 1].time_ns > start_ns; i--)
        sum +=
            (double)MIN(preemptions->items[i - 1].ns, preemptions->items[i - 1].time_ns - start_ns);
    return sum;
}

static void add_if_slow(struct loader *loader, const struct record *record,
                        const struct preemptions *preemptions)
{
    struct profile *profile = loader->profile;
    const struct filter *filter = &profile->query.filter;
    const struct dump *dump = loader->process->dump;
    uint32_t region = region_tree_find(loader, record->context.region).region;
    double excess_ns =
        units_to_ns(dump, record->region_call.duration) - (double)filter->slower_than_ns;
    if (!region || excess_ns <= 0 || !filter_names_region(filter, profile->regions[region].name))
        return;
    uint64_t end_ns = record->context.time_ns;
    double begun_ns = (double)dump->offset_ns + units_to_ns(dump, record->region_call.start) - 1;
    uint64_t start_ns = begun_ns < (double)end_ns ? (uint64_t)fmax(begun_ns, 0) : end_ns;
    profile->slow_calls.count++;
    if (profile->metric != METRIC_WALL && preempted_ns_since(preemptions, start_ns) >= excess_ns) {
        profile->slow_calls.preempted_count++;
        return;
    }
    struct slow_calls *calls = &loader->slow_calls;
    *ARRAY_PUSH(calls->items, calls->count, calls->capacity) =
        (struct slow_call){record->context.thread, start_ns, end_ns};
}

static int compare_starts(const void *left, const void *right)
{
    const struct slow_call *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                  : COMPARE(a->start_ns, b->start_ns);
}

static void merge_nested(struct slow_calls *calls)
{
    if (calls->count == 0)
        return;
    qsort(calls->items, calls->count, sizeof(*calls->items), compare_starts);
    struct slow_call *last = calls->items;
    for (const struct slow_call *call = last + 1; call < calls->items + calls->count; call++) {
        if (call->thread == last->thread && call->start_ns <= last->end_ns)
            last->end_ns = MAX(last->end_ns, call->end_ns);
        else
            *++last = *call;
    }
    calls->count = last + 1 - calls->items;
}

void slow_calls_read(struct loader *loader)
{
    loader->slow_calls.count = 0;
    uint64_t kinds = KIND_BIT(DUMP_REGION_CALL) | KIND_BIT(DUMP_PREEMPTED);
    struct replay *replay = replay_create(loader->process->dump, kinds, REPLAY_BY_WRITER);
    struct preemptions preemptions = {0};
    const struct record *records;
    for (size_t count; (count = replay_next(replay, &records));) {
        for (const struct record *record = records; record < records + count; record++) {
            if (record->context.thread != preemptions.thread)
                preemptions.count = 0;
            preemptions.thread = record->context.thread;
            if (record->kind == DUMP_PREEMPTED)
                *ARRAY_PUSH(preemptions.items, preemptions.count, preemptions.capacity) =
                    (struct preemption){record->context.time_ns, record->amount};
            else if (record->kind == DUMP_REGION_CALL)
                add_if_slow(loader, record, &preemptions);
        }
    }
    free(preemptions.items);
    replay_destroy(replay);
    merge_nested(&loader->slow_calls);
}

size_t slow_calls_search(const struct slow_calls *calls, uint32_t thread, uint64_t time_ns)
{
    size_t low = 0, high = calls->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct slow_call *call = &calls->items[middle];
        if (call->thread < thread || (call->thread == thread && call->end_ns < time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool slow_calls_contain(const struct slow_calls *calls, const struct sample_context *context)
{
    size_t index = slow_calls_search(calls, context->thread, context->time_ns);
    return index < calls->count && calls->items[index].thread == context->thread &&
           calls->items[index].start_ns <= context->time_ns;
}
