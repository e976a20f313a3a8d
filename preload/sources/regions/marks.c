#include "preload/sources/regions/marks.h"

#include "preload/dump/message.h"
#include "preload/sources/regions/recorder.h"
#include "preload/sources/regions/stopwatch.h"
#include "preload/thread/window.h"

enum {
    EMPTY_REGIONS = 500,
    /* Long-running threads time more of them now and then, as the processor's speed changes. */
    EMPTY_REGIONS_EVERY = 1 << 16,
};

/* Recognized by its address, so that no name from the program is mistaken for it. */
static const char empty_name[] = "[empty region]";

static ALWAYS_INLINE const char *or_unnamed(const char *name)
{
    return LIKELY(name) ? name : "[unnamed]";
}

/* Signal fences: only handlers of the same thread read the flag. */
static ALWAYS_INLINE void set_busy(struct recorder *recorder, bool is_busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    recorder->is_busy = is_busy;
    atomic_signal_fence(memory_order_seq_cst);
}

static void exclude_since(struct recorder *recorder, uint64_t start)
{
    recorder->excluded += stopwatch_read() - start;
}

/* Measures the overhead of marks, by timing empty regions through the same code. */
static NOINLINE void time_empty_regions(struct recorder *recorder)
{
    uint64_t excluded = recorder->excluded;
    uint64_t ended = recorder->ended;
    uint64_t start = stopwatch_read();
    const char *(*volatile begin)(const char *) = profinj_begin;
    void (*volatile end)(const char *) = profinj_end;
    recorder->ended = 1; /* so that this function is not called again meanwhile */
    for (int i = 0; i < EMPTY_REGIONS; i++) {
        begin(empty_name);
        end(empty_name);
    }
    recorder->ended = ended;
    recorder->excluded = excluded;
    exclude_since(recorder, start);
}

static NOINLINE struct recorder *first_mark(void)
{
    struct recorder *recorder = recorder_acquire();
    if (recorder)
        time_empty_regions(recorder);
    return recorder;
}

/* The calling thread's recorder, made busy; NULL if the mark is to be ignored. */
static ALWAYS_INLINE struct recorder *enter(void)
{
    struct recorder *recorder = recorder_current;
    if (UNLIKELY(!recorder))
        recorder = first_mark();
    if (UNLIKELY(!recorder || recorder->is_busy || !process_is_recording()))
        return NULL;
    set_busy(recorder, true);
    return recorder;
}

static const struct region_edge *find_edge(struct recorder *recorder, const char *name)
{
    struct region_tree *tree = &recorder->tree;
    const struct region_edge *edge = name == empty_name
                                         ? region_tree_special(tree, name, DUMP_REGION_EMPTY)
                                         : region_tree_find(tree, recorder->current, name);
    if (edge && edge->to->stats)
        return edge;
    uint64_t start = stopwatch_read();
    if (!edge && name != empty_name)
        edge = region_tree_add(tree, recorder->current, name);
    bool is_recorded = edge && region_tree_record(tree, edge->to);
    exclude_since(recorder, start);
    return is_recorded ? edge : NULL;
}

static NOINLINE bool fill_cache(struct recorder *recorder, const char *name,
                                struct cached_edge *cached)
{
    const struct region_edge *edge = find_edge(recorder, name);
    if (edge)
        *cached = cached_edge_of(edge, name);
    return edge;
}

static ALWAYS_INLINE struct open_region *push(struct recorder *recorder, const char *name)
{
    struct cached_edge *cached = region_tree_cache_slot(&recorder->tree, recorder->current, name);
    if (UNLIKELY(cached->from != recorder->current || !cached_edge_has_name(cached, name)) &&
        !fill_cache(recorder, name, cached))
        return NULL;
    if (UNLIKELY(recorder->top - recorder->bottom == RECORDER_MAX_OPEN))
        recorder->bottom++;
    struct open_region *open = recorder_open(recorder, recorder->top++);
    open->cached = *cached;
    open->is_timed = false;
    recorder_move(recorder, thread_current, cached->to, cached->id);
    return open;
}

static struct dump_count *counts_of(struct recorder *recorder, const struct open_region *open)
{
    return recorder->open_counts + (open - recorder->open) * counter_count;
}

static NOINLINE void begin_counts(struct recorder *recorder, const struct open_region *open)
{
    uint64_t start = stopwatch_read();
    /* Touched first, so that the region is not charged for the page fault. */
    struct dump_count *counts = counts_of(recorder, open);
    memset(counts, 0, counter_count * sizeof *counts);
    thread_counters_read(recorder->counters, counts);
    exclude_since(recorder, start);
}

static NOINLINE void end_counts(struct recorder *recorder, const struct open_region *open)
{
    uint64_t start = stopwatch_read();
    struct dump_count now[DUMP_MAX_COUNTERS];
    thread_counters_read(recorder->counters, now);
    struct dump_count *sums = (struct dump_count *)(open->cached.stats + 1);
    for (size_t i = 0; i < counter_count; i++)
        count_add_change(&sums[i], &counts_of(recorder, open)[i], &now[i]);
    exclude_since(recorder, start);
}

const char *profinj_begin(const char *name)
{
    struct recorder *recorder = enter();
    if (UNLIKELY(!recorder))
        return name;
    struct open_region *open = push(recorder, or_unnamed(name));
    if (LIKELY(open)) {
        name = open->cached.name;
        open->is_timed = window_is_open(NULL) || open->cached.to->flags == DUMP_REGION_EMPTY;
        open->cached.stats->begun += open->is_timed;
        open->ended = recorder->ended;
        open->heap = heap_thread_totals();
        if (UNLIKELY(recorder->counters) && !open->cached.is_recursive)
            begin_counts(recorder, open);
        open->last_timestamp = thread_current->writer.last_timestamp;
        open->excluded = recorder->excluded;
        open->start = stopwatch_read() - recorder->excluded;
    }
    set_busy(recorder, false);
    return name;
}

uint32_t marks_begin_untimed(const char **name)
{
    struct recorder *recorder = enter();
    if (!recorder)
        return 0;
    const struct open_region *open = push(recorder, or_unnamed(*name));
    set_busy(recorder, false);
    if (!open)
        return 0;
    *name = open->cached.name;
    return open->cached.id;
}

static NOINLINE void count_in_new_row(struct recorder *recorder, struct region_node *node,
                                      uint64_t duration)
{
    uint64_t start = stopwatch_read();
    struct bucket bucket = histogram_bucket(duration);
    struct dump_region_times *times = region_tree_row(&recorder->tree, node, bucket.row);
    if (times)
        times->counts[bucket.column]++;
    exclude_since(recorder, start);
}

static ALWAYS_INLINE void count_duration(struct recorder *recorder, struct region_node *node,
                                         struct dump_region *stats, uint64_t duration)
{
    struct bucket bucket = histogram_bucket(duration);
    if (LIKELY(node->rows && node->rows[bucket.row])) {
        node->rows[bucket.row]->counts[bucket.column]++;
    } else if (stats->calls) {
        if (stats->calls == 1)
            count_in_new_row(recorder, node, stats->min);
        count_in_new_row(recorder, node, duration);
    }
    stats->min = MIN(stats->min, duration);
    stats->max = MAX(stats->max, duration);
    stats->calls++;
}

/* Lets the analyzer tell the samples of slow calls from those of fast ones. */
static NOINLINE void record_call(struct recorder *recorder, const struct open_region *open,
                                 uint64_t duration)
{
    struct thread *thread = open->cached.to->flags == DUMP_REGION_EMPTY ? NULL : thread_enter();
    if (!thread)
        return;
    uint64_t now = stopwatch_read();
    WRITE_RECORD(&thread->writer, DUMP_REGION_CALL, .duration = duration >> stopwatch_unit_shift(),
                 .start = stopwatch_timestamp(open->start + open->excluded));
    thread_leave(thread);
    exclude_since(recorder, now);
}

static ALWAYS_INLINE void count_call(struct recorder *recorder, const struct open_region *open,
                                     uint64_t end)
{
    struct dump_region *stats = open->cached.stats;
    uint64_t duration = SATURATING_SUB(end, open->start);
    if (LIKELY(!open->cached.is_recursive)) {
        if (UNLIKELY(recorder->counters))
            end_counts(recorder, open);
        stats->outer_calls++;
        stats->total += duration;
        stats->inner_calls += recorder->ended - open->ended;
        struct heap_totals heap = heap_thread_totals();
        stats->allocations += heap.count - open->heap.count;
        stats->allocated_bytes += heap.bytes - open->heap.bytes;
    }
    count_duration(recorder, open->cached.to, stats, duration);
    if (UNLIKELY(thread_current->writer.last_timestamp != open->last_timestamp ||
                 duration > recorder->long_call))
        record_call(recorder, open, duration);
}

/*
 * For an end that does not name the innermost region. Abandons the regions inside the one that it
 * names, or returns false if no open region has that name.
 */
static NOINLINE bool abandon_inner_regions(struct recorder *recorder, const char *name)
{
    struct region_tree *tree = &recorder->tree;
    if (recorder->current == &tree->excess)
        return true;
    static atomic_flag has_warned;
    if (!atomic_flag_test_and_set(&has_warned))
        message_say("the end of region \"%.*s\" does not pair up with the last begin on its thread",
                    200, name);
    if (region_node_is_within(recorder->current, name))
        for (uint32_t level = recorder->top; level != recorder->bottom; level--)
            if (cached_edge_has_name(&recorder_open(recorder, level - 1)->cached, name)) {
                recorder->top = level;
                return true;
            }
    const struct region_edge *stray = region_tree_special(tree, name, DUMP_REGION_STRAY);
    if (stray && region_tree_record(tree, stray->to))
        stray->to->stats->calls++;
    return false;
}

static ALWAYS_INLINE void return_to_outer(struct recorder *recorder)
{
    const struct cached_edge *outer = &recorder_open(recorder, recorder->top - 1)->cached;
    if (recorder->top == recorder->bottom)
        recorder_move(recorder, thread_current, &recorder->tree.root, 0);
    else
        recorder_move(recorder, thread_current, outer->to, outer->id);
}

void profinj_end(const char *name)
{
    struct recorder *recorder = enter();
    if (UNLIKELY(!recorder))
        return;
    uint64_t end = stopwatch_read() - recorder->excluded;
    name = or_unnamed(name);
    bool is_due = false;
    if (LIKELY(recorder->top != recorder->bottom &&
               cached_edge_has_name(&recorder_open(recorder, recorder->top - 1)->cached, name)) ||
        abandon_inner_regions(recorder, name)) {
        const struct open_region *open = recorder_open(recorder, --recorder->top);
        if (LIKELY(open->is_timed))
            count_call(recorder, open, end);
        return_to_outer(recorder);
        is_due = ++recorder->ended % EMPTY_REGIONS_EVERY == 0;
    }
    set_busy(recorder, false);
    if (UNLIKELY(is_due) && !recorder->counters)
        time_empty_regions(recorder);
}
