/* The steps of time in a profile's page. */
#ifndef PROFINJ_VIEWS_EXPORT_HTML_WINDOW_H
#define PROFINJ_VIEWS_EXPORT_HTML_WINDOW_H

#include <sys/param.h>

#include "analyzer/profile/profile.h"

enum {
    MOST_BUCKETS = 2000 /* a damaged dump may end far later than it was thought to */
};

/* The buckets that the filters leave. The page counts them from `first`. */
struct window {
    uint64_t bucket_ns;
    uint64_t first;
    size_t count;
};

static inline struct window window_of(const struct profile *profile)
{
    const struct filter *filter = &profile->query.filter;
    uint64_t bucket_ns = MAX(profile->bucket_ns, 1);
    uint64_t end_ns = filter->to_ns ? MIN(filter->to_ns, profile->end_ns) : profile->end_ns;
    uint64_t first = MIN(profile_begin_ns(profile), end_ns) / bucket_ns;
    return (struct window){bucket_ns, first, MIN(end_ns / bucket_ns - first, MOST_BUCKETS) + 1};
}

static inline size_t bucket_at(const struct window *window, uint64_t time_ns)
{
    return MIN(MAX(time_ns / window->bucket_ns, window->first) - window->first, window->count - 1);
}

#endif
