#include "preload/thread/source.h"

#include <string.h>

static struct source_entry chosen[SOURCE_COUNT + 1]; /* ends with an empty entry */

#define CALL_SOURCES(function, ...)                                           \
    for (const struct source_entry *entry = chosen; entry->source; entry++) { \
        if (entry->source->function)                                          \
            entry->source->function(__VA_ARGS__);                             \
    }

void sources_choose(const struct source_entry *list)
{
    size_t count = 0;
    for (const struct source_entry *entry = list; entry < list + SOURCE_COUNT; entry++) {
        const struct source *source = entry->source;
        if (source->modes ? process_has_mode(source->modes)
                          : !source->is_wanted || source->is_wanted())
            chosen[count++] = *entry;
    }
}

static size_t state_size(const struct source_entry *entry)
{
    return (entry->source->thread_state_size + 15) & ~(size_t)15;
}

size_t sources_state_size(void)
{
    size_t size = 0;
    for (const struct source_entry *entry = chosen; entry->source; entry++)
        size += state_size(entry);
    return size;
}

void sources_place_state(struct thread *thread, void *memory)
{
    char *cursor = memory;
    for (const struct source_entry *entry = chosen; entry->source; entry++) {
        thread->source_state[entry->id] = cursor;
        cursor += state_size(entry);
    }
}

void sources_start(struct thread *thread)
{
    CALL_SOURCES(start, thread)
}

void sources_begin_thread(struct thread *thread)
{
    for (const struct source_entry *entry = chosen; entry->source; entry++)
        memset(thread->source_state[entry->id], 0, state_size(entry));
    CALL_SOURCES(begin_thread, thread)
}

void sources_interrupt(struct thread *thread, struct interrupt *interrupt)
{
    CALL_SOURCES(interrupt, thread, interrupt)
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

void sources_window_changed(void)
{
    CALL_SOURCES(window_changed)
}

bool sources_have_breakpoint(uintptr_t address)
{
    for (const struct source_entry *entry = chosen; entry->source; entry++) {
        if (entry->source->has_breakpoint && entry->source->has_breakpoint(address))
            return true;
    }
    return false;
}
