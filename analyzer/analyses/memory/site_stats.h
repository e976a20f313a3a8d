/* Collects each site's `struct site_stats`, and keeps them after the process has been replayed. */
#ifndef PROFINJ_ANALYSES_MEMORY_SITE_STATS_H
#define PROFINJ_ANALYSES_MEMORY_SITE_STATS_H

#include "analyzer/analyses/memory/site.h"
#include "analyzer/profile/observer.h"

extern const struct observer site_stats_observer;

struct site_stats_entry {
    enum node_id stack;
    uint32_t thread; /* in profile.threads */
    struct site_stats stats;
};

/* The sites that pass the filters. Several may have the same stack and thread. */
const struct site_stats_entry *site_stats_list(const struct profile *profile, size_t *count);

void site_stats_merge(struct site_stats *site_stats, const struct site_stats *other);
void site_stats_deinit(struct site_stats *site_stats);

#endif
