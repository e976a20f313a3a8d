/*
 * The heap bucket by bucket: enough to work out `peak` and `live` for any range of buckets without
 * another replay. Add heap_history_observer to a query that has buckets, and load.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_HEAP_HISTORY_H
#define PROFINJ_ANALYSES_MEMORY_HEAP_HISTORY_H

#include "analyzer/profile/observer.h"

extern const struct observer heap_history_observer;

/* Where blocks were allocated. Sites that the filters drop are left out. */
struct history_site {
    enum node_id stack;
    uint32_t thread; /* in profile.threads */
};

/* Buckets are counted from the start of the run. */
struct heap_change {
    uint32_t site;
    int64_t bucket;        /* -1 is all that came before the query's window */
    struct weight at_end;  /* since the bucket began; `samples` wraps around if it is negative */
    struct weight at_peak; /* the same, at the process's peak within the bucket */
};

/* The blocks of a site that were allocated in one bucket, and freed in a later one. */
struct heap_lifetime {
    uint32_t site;
    int64_t bucket;
    int64_t freed_bucket;
    struct weight weight;
};

/* The most that a process had in a bucket in which its heap changed. No filter applies. */
struct heap_height {
    uint32_t process;
    int64_t bucket;
    double bytes;
};

struct heap_history {
    struct history_site *sites; /* `stack` is 0 in one that was left out */
    size_t site_count;
    size_t site_capacity;
    struct heap_change *changes;
    size_t change_count;
    size_t change_capacity;
    struct heap_lifetime *lifetimes;
    size_t lifetime_count;
    size_t lifetime_capacity;
    struct heap_height *heights;
    size_t height_count;
    size_t height_capacity;
};

const struct heap_history *heap_history_of(const struct profile *profile);

#endif
