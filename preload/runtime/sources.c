#include "preload/thread/source.h"

#include <string.h>

#include "preload/sources/regions/recorder.h"

#define SOURCE_ADDRESS(id, name) [SOURCE_##id] = &name##_source,
static const struct source *const all_sources[SOURCE_COUNT] = {FOR_EACH_SOURCE(SOURCE_ADDRESS)};

static bool is_chosen[SOURCE_COUNT];

#define CALL_SOURCES(function, ...)                     \
    for (int id = 0; id < SOURCE_COUNT; id++) {         \
        if (is_chosen[id] && all_sources[id]->function) \
            all_sources[id]->function(__VA_ARGS__);     \
    }

void sources_choose(void)
{
    for (int id = 0; id < SOURCE_COUNT; id++)
        is_chosen[id] = !all_sources[id]->is_wanted || all_sources[id]->is_wanted();
}

static size_t state_size(int id)
{
    return is_chosen[id] ? (all_sources[id]->thread_state_size + 15) & ~(size_t)15 : 0;
}

size_t sources_state_size(void)
{
    size_t size = 0;
    for (int id = 0; id < SOURCE_COUNT; id++)
        size += state_size(id);
    return size;
}

void sources_place_state(struct thread *thread, void *memory)
{
    char *cursor = memory;
    for (int id = 0; id < SOURCE_COUNT; id++) {
        thread->source_state[id] = is_chosen[id] ? cursor : NULL;
        cursor += state_size(id);
    }
}

void sources_start(struct thread *thread)
{
    CALL_SOURCES(start, thread)
}

void sources_begin_thread(struct thread *thread)
{
    for (int id = 0; id < SOURCE_COUNT; id++) {
        if (is_chosen[id])
            memset(thread->source_state[id], 0, state_size(id));
    }
    CALL_SOURCES(begin_thread, thread)
}

void sources_interrupt(struct thread *thread, struct interrupt *interrupt)
{
    /* A region's counters are to count the program, not the taking of samples. */
    struct thread_counters *counters = recorder_idle_counters();
    struct dump_count reading[DUMP_MAX_COUNTERS];
    if (counters)
        thread_counters_read(counters, reading);
    CALL_SOURCES(interrupt, thread, interrupt)
    if (counters)
        thread_counters_exclude_since(counters, reading);
}

void sources_flush_thread(struct thread *self, struct thread *thread)
{
    CALL_SOURCES(flush_thread, self, thread)
}

void sources_end_thread(struct thread *thread)
{
    CALL_SOURCES(end_thread, thread)
}

void sources_finish(struct thread *self)
{
    CALL_SOURCES(finish, self)
}
