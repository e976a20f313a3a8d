/* Runs the observers, each after those that it needs. */
#include <assert.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/replay.h"
#include "analyzer/profile/loader.h"

struct running {
    const struct observer *observer;
    void *state;
};

struct listener {
    void (*record)(void *state, const struct record *record);
    void *state;
};

struct listeners {
    struct listener *items;
    size_t count;
    size_t capacity;
};

struct observers {
    struct running *items;
    size_t count;
    size_t capacity;
    uint64_t kinds;
    bool needs_order;
    struct listeners by_kind[64]; /* by KIND_INDEX */
};

void query_add_observer(struct query *query, const struct observer *observer)
{
    assert(query->observer_count < QUERY_MAX_OBSERVERS);
    query->observers[query->observer_count++] = observer;
}

struct observers *observers_create(void)
{
    return xcalloc(1, sizeof(struct observers));
}

static const struct running *find(const struct observers *observers,
                                  const struct observer *observer)
{
    for (size_t i = 0; i < observers->count; i++) {
        if (observers->items[i].observer == observer)
            return &observers->items[i];
    }
    return NULL;
}

void *profile_observer(const struct profile *profile, const struct observer *observer)
{
    const struct running *running = find(profile->observers, observer);
    return running ? running->state : NULL;
}

bool loader_observer_is_needed(const struct loader *loader, const struct observer *observer)
{
    const struct observers *observers = loader->profile->observers;
    for (size_t i = 0; i < observers->count; i++) {
        for (size_t j = 0; j < OBSERVER_MAX_NEEDS; j++) {
            if (observers->items[i].observer->needs[j] == observer)
                return true;
        }
    }
    return false;
}

void observers_add(struct loader *loader, const struct observer *observer)
{
    struct observers *observers = loader->profile->observers;
    if (!observer || find(observers, observer))
        return;
    for (size_t i = 0; i < OBSERVER_MAX_NEEDS; i++)
        observers_add(loader, observer->needs[i]);
    void *state = observer->create ? observer->create(loader) : loader;
    *ARRAY_PUSH(observers->items, observers->count, observers->capacity) =
        (struct running){observer, state};
    if (!observer->record)
        return;
    observers->kinds |= observer->kinds;
    observers->needs_order |= !observer->takes_any_order;
    for (size_t i = 0; i < ARRAY_LENGTH(observers->by_kind); i++) {
        struct listeners *listeners = &observers->by_kind[i];
        if (observer->kinds >> i & 1)
            *ARRAY_PUSH(listeners->items, listeners->count, listeners->capacity) =
                (struct listener){observer->record, state};
    }
}

struct replay *observers_replay(const struct observers *observers, struct dump *dump)
{
    return replay_create(dump, observers->kinds,
                         observers->needs_order ? REPLAY_BY_TIME : REPLAY_BY_WRITER);
}

void observers_begin(const struct observers *observers, struct profile_process *process)
{
    for (size_t i = 0; i < observers->count; i++) {
        if (observers->items[i].observer->begin)
            observers->items[i].observer->begin(observers->items[i].state, process);
    }
}

void observers_dispatch(const struct observers *observers, const struct record *records,
                        size_t count)
{
    for (const struct record *record = records; record < records + count; record++) {
        const struct listeners *listeners = &observers->by_kind[KIND_INDEX(record->kind)];
        for (size_t i = 0; i < listeners->count; i++)
            listeners->items[i].record(listeners->items[i].state, record);
    }
}

void observers_end(const struct observers *observers, struct profile_process *process)
{
    for (size_t i = 0; i < observers->count; i++) {
        if (observers->items[i].observer->end)
            observers->items[i].observer->end(observers->items[i].state, process);
    }
}

void observers_finish(const struct observers *observers)
{
    for (size_t i = 0; i < observers->count; i++) {
        if (observers->items[i].observer->finish)
            observers->items[i].observer->finish(observers->items[i].state);
    }
}

void observers_destroy(struct observers *observers)
{
    for (size_t i = observers->count; i-- > 0;) {
        if (observers->items[i].observer->destroy)
            observers->items[i].observer->destroy(observers->items[i].state);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(observers->by_kind); i++)
        free(observers->by_kind[i].items);
    free(observers->items);
    free(observers);
}
