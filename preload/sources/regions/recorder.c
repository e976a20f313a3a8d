#include "preload/sources/regions/recorder.h"

#include "preload/dump/message.h"
#include "preload/sources/regions/stopwatch.h"
#include "preload/thread/source.h"
#include "preload/thread/thread_lifecycle.h"

THREAD_LOCAL struct recorder *recorder_current;

/* Waits are sampled by another thread, so a call cannot tell whether it has such a sample. */
static uint64_t long_call(void)
{
    if (!process_has_mode(DUMP_MODE_WALL))
        return UINT64_MAX;
    const uint64_t long_call_ns = 200000;
    return (long_call_ns << 32) / MAX(clock_ns_per_unit(), 1) << stopwatch_unit_shift();
}

static struct recorder *_Atomic recorders;

static struct recorder *create(const struct thread *thread)
{
    size_t counters_size = counter_count
                               ? sizeof(struct thread_counters) +
                                     RECORDER_MAX_OPEN * counter_count * sizeof(struct dump_count)
                               : 0;
    struct recorder *recorder = memory_map(sizeof *recorder + counters_size);
    if (!recorder)
        return NULL;
    if (counter_count) {
        recorder->counters = (struct thread_counters *)(recorder + 1);
        recorder->open_counts = (struct dump_count *)(recorder->counters + 1);
    }
    region_tree_init(&recorder->tree);
    region_tree_set_thread(&recorder->tree, thread->number);
    recorder->is_taken = true;
    recorder->next = recorders;
    while (!atomic_compare_exchange_weak(&recorders, &recorder->next, recorder))
        continue;
    return recorder;
}

static void take(void *argument)
{
    struct thread *thread = argument;
    struct recorder *recorder = recorders;
    while (recorder && atomic_exchange(&recorder->is_taken, true))
        recorder = recorder->next;
    if (recorder)
        region_tree_hand_over(&recorder->tree, thread->number);
    else
        recorder = create(thread);
    if (!recorder) {
        static atomic_flag has_warned;
        if (!atomic_flag_test_and_set(&has_warned))
            message_say("no memory for a thread's regions; its marks are not recorded");
        return;
    }
    recorder->long_call = long_call();
    recorder->is_busy = false;
    recorder->current = &recorder->tree.root;
    recorder->bottom = recorder->top = 0;
    if (recorder->counters)
        thread_counters_open(recorder->counters, thread);
    recorder_current = recorder;
}

struct recorder *recorder_acquire(void)
{
    process.start();
    struct thread *thread = thread_enter_or_adopt();
    if (!thread)
        return NULL;
    thread_run(thread, take, thread);
    thread_leave(thread);
    return recorder_current;
}

/* The regions that were open at a fork stay open in the child, and are timed by the parent. */
static void start(struct thread *thread)
{
    (void)thread;
    struct recorder *recorder = recorder_current;
    recorders = recorder;
    if (!recorder)
        return;
    recorder->next = NULL;
    region_tree_forget_stats(&recorder->tree);
    for (uint32_t level = recorder->bottom; level != recorder->top; level++) {
        struct open_region *open = recorder_open(recorder, level);
        open->is_timed = false;
        region_tree_record(&recorder->tree, open->cached.to);
    }
}

/* Only the thread that survives a fork has a recorder this early. */
static void begin_thread(struct thread *thread)
{
    struct recorder *recorder = recorder_current;
    if (!recorder)
        return;
    region_tree_set_thread(&recorder->tree, thread->number);
    recorder_move(recorder, thread, recorder->current, recorder->current->id);
    if (recorder->counters)
        thread_counters_open(recorder->counters, thread);
}

/* Lets the analyzer tell a call that was slow from one that only lost its CPU. */
static void note_preemption(struct thread *thread, struct interrupt *interrupt)
{
    const struct recorder *recorder = recorder_current;
    if (interrupt->preempted_ns && recorder && recorder->top != recorder->bottom &&
        !interrupt->in_profiler && !interrupt->is_paused)
        WRITE_RECORD(&thread->writer, DUMP_PREEMPTED, .ns = interrupt->preempted_ns);
}

static void end_thread(struct thread *thread)
{
    struct recorder *recorder = recorder_current;
    if (!recorder)
        return;
    if (recorder->counters)
        thread_counters_close(recorder->counters, thread);
    recorder_current = NULL;
    recorder->is_taken = false;
}

const struct source regions_source = {
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = note_preemption,
    .end_thread = end_thread,
};
