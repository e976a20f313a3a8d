/*
 * Events that the memory observers derive from the dump's records. An observer gets records through
 * `struct observer`, and these by subscribing in its `create`:
 *
 *     memory_subscribe(loader, LARGE_BLOCK_ENDED, handler, state);
 *
 * Events are not filtered. Each block that begins also ends, at the latest with BLOCK_AT_EXIT
 * before the subscriber's `end`. A mapping may end in several pieces.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_EVENTS_H
#define PROFINJ_ANALYSES_MEMORY_EVENTS_H

#include "analyzer/analyses/memory/block.h"
#include "analyzer/profile/observer.h"

enum memory_event_kind {
    /* From heap_observer. See block_is_large(). */
    LARGE_BLOCK_BEGAN,
    LARGE_BLOCK_ENDED,
    SMALL_BLOCK_BEGAN,
    SMALL_BLOCK_ENDED,
    /*
     * A far cheaper summary of the two above: `site->activity` is for the time slice that starts
     * at `time_ns`. It is published before the next RSS snapshot.
     */
    SITE_WAS_ACTIVE,
    /* 1 / `chance` large blocks, without an address, that came and went. One lasts to `time_ns`. */
    BLOCKS_REPEATED,
    PAGES_BECAME_RESIDENT, /* from residency_observer; it has no time */
    MEMORY_EVENT_KINDS,
};

/* Two words, so that it is passed in registers. */
struct memory_event {
    union {
        const struct block *block;
        const struct heap_site *site;
        const struct page_growth *growth;
    };
    uint64_t time_ns;
};

typedef void memory_handler(void *state, struct memory_event event);

struct subscribers {
    struct subscriber {
        memory_handler *handler;
        void *state;
    } * items;
    size_t count;
    size_t capacity;
};

/* The subscriber must have the publishing observer in its `needs`. */
void memory_subscribe(struct loader *loader, enum memory_event_kind kind, memory_handler *handler,
                      void *state);

static inline void memory_publish(const struct subscribers *subscribers, struct memory_event event)
{
    for (size_t i = 0; i < subscribers->count; i++)
        subscribers->items[i].handler(subscribers->items[i].state, event);
}

#endif
