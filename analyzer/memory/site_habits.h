/* How large each site's blocks and mappings are, how long they live, and how much it has grown. */
#ifndef PROFINJ_MEMORY_SITE_HABITS_H
#define PROFINJ_MEMORY_SITE_HABITS_H

#include "analyzer/memory/histogram.h"
#include "analyzer/profile/observer.h"

extern const struct observer site_habits_observer;

struct habits {
    /* Of what was allocated in the query's window. What is never freed lives until the end. */
    struct histogram sizes;
    struct histogram lifetimes; /* ns */
    double growth;              /* live bytes at the window's end, less those at its start */
};

struct site_habits {
    uint32_t stack;  /* in profile.nodes */
    uint32_t thread; /* in profile.threads */
    struct habits habits;
};

/* Those that pass the filters. Several may have the same stack and thread. */
const struct site_habits *site_habits(const struct profile *profile, size_t *count);

void habits_merge(struct habits *habits, const struct habits *other);
void habits_deinit(struct habits *habits);

#endif
