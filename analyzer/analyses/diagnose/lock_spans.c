#include "analyzer/analyses/diagnose/lock_spans.h"

#include "analyzer/base/alloc.h"
#include "preload/common/compiler.h"

enum {
    /* A shorter wait may have begun just after the release that ended it. */
    BRIEF_WAIT_NS = 20000
};

struct span *spans_add(struct spans *spans, const struct record *record, uint64_t key,
                       uint64_t end_ns, uint64_t period_ns)
{
    struct span *span = ARRAY_PUSH(spans->items, spans->count, spans->capacity);
    double chance = record->amount < period_ns ? (double)record->amount / (double)period_ns : 1;
    *span =
        (struct span){key, end_ns, MIN(record->amount, end_ns), chance, .context = record->context};
    return span;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->end_ns, b->end_ns);
}

void spans_sort(struct spans *spans)
{
    if (spans->count)
        qsort(spans->items, spans->count, sizeof(*spans->items), compare_spans);
}

/* The index of the first span that is not before this key and time. */
static size_t first_from(const struct spans *spans, uint64_t key, uint64_t end_ns)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_spans(&spans->items[middle], &(struct span){key, .end_ns = end_ns}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t spans_ending_within(const struct spans *spans, uint64_t key, const struct span *span,
                           size_t *end)
{
    *end = first_from(spans, key, span->end_ns + 1);
    return first_from(spans, key, span->end_ns - span->ns + 1);
}

static double overlap_ns(const struct span *wait, const struct span *hold)
{
    return (double)MIN(hold->ns, hold->end_ns - (wait->end_ns - wait->ns)) / hold->chance;
}

void spans_divide_wait(const struct spans *holds, const struct span *wait, wait_charger *charge,
                       void *argument)
{
    const struct span *items = holds->items;
    size_t end, first = spans_ending_within(holds, wait->key, wait, &end);
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += overlap_ns(wait, &items[i]);
    for (size_t i = first; sum > 0 && i < end; i++)
        charge(argument, wait, &items[i], overlap_ns(wait, &items[i]) / sum);
    if (sum > 0)
        return;
    /* A wait that timed out ends before its hold does. */
    if (end < holds->count && items[end].key == wait->key &&
        items[end].end_ns - items[end].ns < wait->end_ns) {
        charge(argument, wait, &items[end], 1);
        return;
    }
    /* Its holds were not sampled. The last one that was is a fair sample of such holds. */
    bool was_held_here = wait->flags & DUMP_LOCK_SAW_RELEASE || wait->ns < BRIEF_WAIT_NS;
    bool has_earlier = end > 0 && items[end - 1].key == wait->key;
    charge(argument, wait, was_held_here && has_earlier ? &items[end - 1] : NULL, 1);
}
