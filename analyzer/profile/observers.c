/* Runs the observers, each after those that it needs. */
#include <assert.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/replay.h"
#include "analyzer/profile/loader.h"
#include "preload/common/compiler.h"

/* Batches of records between two calls of query.progress. */
enum {
    PROGRESS_EVERY = 128
};

struct running {
    const struct observer *observer;
    void *state;
};

struct running_list {
    struct running *items;
    size_t count;
    size_t capacity;
};

struct observers {
    struct running_list all;
    struct running_list by_kind[64]; /* by KIND_INDEX */
    uint64_t kinds;
    bool needs_order;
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

void *profile_observer(const struct profile *profile, const struct observer *observer)
{
    const struct running_list *all = &profile->observers->all;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].observer == observer)
            return all->items[i].state;
    }
    return NULL;
}

bool loader_observer_is_needed(const struct loader *loader, const struct observer *observer)
{
    const struct running_list *all = &loader->profile->observers->all;
    for (size_t i = 0; i < all->count; i++) {
        for (size_t j = 0; j < OBSERVER_MAX_NEEDS; j++) {
            if (all->items[i].observer->needs[j] == observer)
                return true;
        }
    }
    return false;
}

enum node_id loader_node_with_callee(struct loader *loader, enum node_id caller,
                                     const struct location *callee)
{
    return node_for(loader, caller, NODE_CODE, callee);
}

static void push(struct running_list *list, struct running running)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) = running;
}

void observers_add(struct loader *loader, const struct observer *observer)
{
    struct observers *observers = loader->profile->observers;
    if (!observer || profile_observer(loader->profile, observer))
        return;
    for (size_t i = 0; i < OBSERVER_MAX_NEEDS; i++)
        observers_add(loader, observer->needs[i]);
    struct running running = {observer, observer->create ? observer->create(loader) : loader};
    push(&observers->all, running);
    if (!observer->record)
        return;
    observers->kinds |= observer->kinds;
    observers->needs_order |= !observer->takes_any_order;
    for (size_t i = 0; i < ARRAY_LENGTH(observers->by_kind); i++) {
        if (observer->kinds >> i & 1)
            push(&observers->by_kind[i], running);
    }
}

static void replay_records(const struct loader *loader, const struct observers *observers)
{
    struct replay *replay =
        replay_create(loader->process->dump, observers->kinds,
                      observers->needs_order ? REPLAY_BY_TIME : REPLAY_BY_WRITER);
    void (*progress)(double done) = loader->profile->query.progress;
    const struct record *records;
    for (size_t count, batches = 0; (count = replay_next(replay, &records)); batches++) {
        for (const struct record *record = records; record < records + count; record++) {
            const struct running_list *list = &observers->by_kind[KIND_INDEX(record->kind)];
            for (size_t i = 0; i < list->count; i++)
                list->items[i].observer->record(list->items[i].state, record);
        }
        if (progress && batches % PROGRESS_EVERY == 0)
            progress((loader->bytes_done + (double)replay_bytes_done(replay)) /
                     (loader->bytes + 1));
    }
    struct profile_process *process = loader->process;
    process->last_record_ns = replay_time_ns(replay);
    process->end_ns = MAX(process->end_ns, process->last_record_ns);
    replay_destroy(replay);
}

void observers_replay(struct loader *loader)
{
    const struct running_list *all = &loader->profile->observers->all;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].observer->begin)
            all->items[i].observer->begin(all->items[i].state, loader->process);
    }
    if (loader->profile->query.filter.slower_than_ns)
        slow_calls_read(loader);
    replay_records(loader, loader->profile->observers);
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].observer->end)
            all->items[i].observer->end(all->items[i].state, loader->process);
    }
}

void observers_finish(const struct observers *observers)
{
    for (size_t i = 0; i < observers->all.count; i++) {
        if (observers->all.items[i].observer->finish)
            observers->all.items[i].observer->finish(observers->all.items[i].state);
    }
}

void observers_destroy(struct observers *observers)
{
    for (size_t i = observers->all.count; i-- > 0;) {
        if (observers->all.items[i].observer->destroy)
            observers->all.items[i].observer->destroy(observers->all.items[i].state);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(observers->by_kind); i++)
        free(observers->by_kind[i].items);
    free(observers->all.items);
    free(observers);
}
