/* What several formats need from a profile. */
#ifndef PROFINJ_VIEWS_EXPORT_COMMON_H
#define PROFINJ_VIEWS_EXPORT_COMMON_H

#include "analyzer/base/units.h"
#include "analyzer/views/compare/comparison.h"
#include "analyzer/views/render/json.h"

/*
 * Rounds one of many estimates and carries the rest to the next, so that the whole numbers add up
 * to the rounded total. `*carry` starts as 0.
 */
uint64_t round_carrying(double value, double *carry);

/* A value as people read it. */
struct readable readable_in_unit(enum metric_unit unit, double value);

/* "+12.5%", "new", or "-1.0%, within sampling error". Free it. */
char *export_change_text(const struct change *change);

/* Fills `metrics` with those gathered, the profile's own first, and returns their number. */
size_t export_metrics(const struct profile *profile, enum metric metrics[METRIC_COUNT]);

/* The time between two samples of a thread, as it was asked for. */
uint64_t export_interval_ns(const struct profile *profile);

/* A module's path, or its name where it has no file. */
const char *export_module_path(const struct module *module);

/* What viewers colour by. The page has the same list. */
enum code_kind {
    CODE_USER,
    CODE_SYSTEM,
    CODE_GENERATED,
    CODE_NONE,  /* a label, as "[truncated]" */
    CODE_STATE, /* what its caller was doing, as "[waiting: poll]" */
    CODE_KIND_COUNT,
};

enum code_kind export_code_kind(const struct profile_node *node);

/* "worker (4711)", with the program's name before it where there are several. Free it. */
char *export_thread_label(const struct profile *profile, uint32_t thread);

/* One thread's entries of the profile's own metric, in time order. */
struct thread_entries {
    uint32_t thread;
    const struct profile_entry *entries;
    size_t count;
    double total;
};

/* The threads that have any entry, in the profile's order. */
struct thread_list {
    struct thread_entries *items;
    size_t count;
    size_t capacity;
    size_t heaviest;
    struct profile_entry *sorted; /* what the items point into */
};

void thread_list_init(const struct profile *profile, struct thread_list *list);
void thread_list_deinit(struct thread_list *list);

/* Writes a name as a terminal would show it, for a viewer that does not escape control codes. */
void json_escaped_string(struct json *json, const char *key, const char *text);

#endif
