/* What a command asks of a run. All zero reads profinj.data, with no filter and no metric. */
#ifndef PROFINJ_PROFILE_QUERY_H
#define PROFINJ_PROFILE_QUERY_H

#include "analyzer/base/moment.h"
#include "analyzer/profile/metrics.h"
#include "analyzer/symbols/symbols.h"

/* The values of an option that may be repeated. Any one of them is a match. */
struct filter_words {
    const char *const *items;
    size_t count;
};

enum filter_calls {
    FILTER_ALL_CALLS,
    FILTER_FIRST_CALL, /* only what happened in the first call of a region */
    FILTER_LATER_CALLS,
};

struct filter {
    struct filter_words focus;   /* extended regex; keeps stacks with a function that matches */
    struct filter_words ignore;  /* drops such stacks */
    struct filter_words threads; /* a tid, "main", or a name, which may have * and ? */
    struct filter_words pids;    /* a pid, or a program's name */
    struct filter_words regions; /* a name; the regions inside it count too */
    enum filter_calls calls;
    uint64_t slower_than_ns; /* keeps only the calls of `regions` that took longer; or 0 */
    uint64_t from_ns;        /* since the start of the run */
    uint64_t to_ns;          /* 0 is the end */
    /* A window as it was typed. Loading turns these into the two above. */
    struct moment from;
    struct moment to;
    uint64_t last_ns;
    bool user_code;
};

static inline uint64_t filter_end_ns(const struct filter *filter)
{
    return filter->to_ns ? filter->to_ns : UINT64_MAX;
}

/* Whether it can drop any sample. */
bool filter_is_set(const struct filter *filter);

/* Returns NULL, or the usage error in a pattern or the time window. Free it. */
char *filter_check(const struct filter *filter);

/* In query.metrics: `cpu`, or else the first that was recorded. See profile.metric. */
#define QUERY_DEFAULT_METRIC (UINT32_C(1) << 31)

/* How finely entries are split. A command that asks for less needs less memory. */
enum query_detail {
    DETAIL_THREADS,
    DETAIL_PROCESSES, /* an entry's thread tells only its process */
    DETAIL_RANKS,     /* an entry's thread tells only its rank */
};

/* --frames. Code from a JIT compiler is in all three. */
enum frame_choice {
    FRAMES_MIXED, /* script frames, in place of the interpreter's */
    FRAMES_SCRIPT,
    FRAMES_NATIVE,
};

enum {
    QUERY_MAX_OBSERVERS = 8
};

/* What it points to must outlive the profile. */
struct query {
    const char *const *paths;
    size_t path_count;
    struct filter filter;
    struct symbols_options symbols;
    enum frame_choice frames;

    uint32_t metrics;  /* METRIC_BIT of each to gather (to sum up), if the run has it */
    uint32_t required; /* gathered too; loading fails, with the remedy, if the run lacks one */

    /*
     * Entries are also split by time if one of these is set: in buckets of a given length,
     * where 1 makes each sample an entry, or in about this many buckets over the whole run.
     */
    uint64_t bucket_ns;
    uint32_t bucket_count;
    enum query_detail detail;

    struct follower *follower; /* NULL, or it sets the window; see follow.h */

    /* Set by query_add_observer. */
    const struct observer *observers[QUERY_MAX_OBSERVERS];
    size_t observer_count;

    /* Called now and then with the part that is done, from 0 to 1. May be NULL. */
    void (*progress)(double done);
};

/* Runs an observer beside those that the metrics need; see observer.h. */
void query_add_observer(struct query *query, const struct observer *observer);

#endif
