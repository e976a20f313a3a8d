/* How large each site's blocks and mappings are, how long they live, and how much it has grown. */
#ifndef PROFINJ_ANALYSES_MEMORY_SITE_STATS_H
#define PROFINJ_ANALYSES_MEMORY_SITE_STATS_H

#include "analyzer/analyses/memory/histogram.h"
#include "analyzer/profile/observer.h"

extern const struct observer site_stats_observer;

struct site_stats {
    /* Of what was allocated in the query's window. What is never freed lives until the end. */
    struct histogram sizes;
    struct histogram lifetimes; /* ns */
    double growth;              /* live bytes at the window's end, less those at its start */
};

struct site_stats_entry {
    enum node_id stack;
    uint32_t thread; /* in profile.threads */
    struct site_stats site_stats;
};

/* Those that pass the filters. Several may have the same stack and thread. */
const struct site_stats_entry *site_stats_entry(const struct profile *profile, size_t *count);

void site_stats_merge(struct site_stats *site_stats, const struct site_stats *other);
void site_stats_deinit(struct site_stats *site_stats);

#endif
