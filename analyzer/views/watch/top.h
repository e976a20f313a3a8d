/* What `profinj top` shows of the last seconds of a run. */
#ifndef PROFINJ_VIEWS_WATCH_TOP_H
#define PROFINJ_VIEWS_WATCH_TOP_H

#include "analyzer/profile/rows.h"
#include "analyzer/views/render/table.h"

struct top_view {
    const struct profile *profile;
    enum metric metric;
    struct rows_options options;
    /* At most one of these two is open. */
    const struct function *callee;       /* shows its callers */
    const struct profile_thread *thread; /* shows its stack */
};

/* What opening a row leads to. Both may be NULL. */
struct top_target {
    const struct function *function;
    const struct profile_thread *thread;
};

struct top_table {
    struct table table;
    char *heading;
    struct top_target *targets; /* for each row */
    size_t count;
    size_t capacity;
};

/* Adds what a view needs to a query. */
void top_prepare(struct query *query, enum metric metric);

/* One line on the whole program: threads, CPU load, heap and resident size. Free it. */
char *top_summary(const struct profile *profile);

/* The length of the part of the window that the run covers. */
double top_window_ns(const struct profile *profile);

void top_table_init(struct top_table *top, const struct top_view *view);
void top_table_deinit(struct top_table *top);

#endif
