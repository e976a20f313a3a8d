/*
 * A recorder is a thread's state for its marks. It is created at the thread's first mark, and
 * reused by a later thread when this one ends, so memory grows only with the number of concurrent
 * threads.
 */
#ifndef PROFINJ_SOURCES_REGIONS_RECORDER_H
#define PROFINJ_SOURCES_REGIONS_RECORDER_H

#include "preload/sources/counters/counters.h"
#include "preload/sources/heap/heap.h"
#include "preload/sources/regions/tree.h"

enum {
    /* Beyond this many open regions, the oldest are forgotten. */
    RECORDER_MAX_OPEN = 1 << 15
};

/* A region that has begun, and the running totals at that moment. */
struct open_region {
    struct cached_edge cached;
    uint64_t start;          /* by the stopwatch, less `excluded` */
    uint64_t excluded;       /* the recorder's */
    uint64_t last_timestamp; /* of the thread's latest record */
    uint64_t ended;
    struct heap_totals heap;
    bool is_timed; /* false while paused, and for one that began before a fork */
};

struct recorder {
    bool is_busy;
    struct region_node *current;
    uint32_t bottom; /* the open regions are from here up to `top`, modulo RECORDER_MAX_OPEN */
    uint32_t top;
    uint64_t ended;     /* how many regions have ended */
    uint64_t excluded;  /* time in the marks' slow paths, which is charged to no region */
    uint64_t long_call; /* a call that takes longer is recorded even if it has no sample yet */
    struct thread_counters *counters; /* NULL unless some are asked for */
    struct dump_count *open_counts;   /* counter_count of them for each of `open` */

    _Atomic bool is_taken;
    struct recorder *next;
    struct region_tree tree;
    struct open_region open[RECORDER_MAX_OPEN];
};

extern HIDDEN THREAD_LOCAL struct recorder *recorder_current;

/* Gives the calling thread a recorder, or returns NULL. Not in a hook. */
struct recorder *recorder_acquire(void);

/* For a handler: the thread's counters, unless it has none or a mark may be reading them. */
static inline struct thread_counters *recorder_idle_counters(void)
{
    return recorder_current && !recorder_current->is_busy ? recorder_current->counters : NULL;
}

static ALWAYS_INLINE struct open_region *recorder_open(struct recorder *recorder, uint32_t level)
{
    return &recorder->open[level % RECORDER_MAX_OPEN];
}

/* Makes a node the current region, which tags the thread's samples. */
static ALWAYS_INLINE void recorder_move(struct recorder *recorder, struct thread *thread,
                                        struct region_node *node, uint32_t id)
{
    recorder->current = node;
    writer_set_context(&thread->writer, thread->number, id);
}

#endif
