/* A function and the line of a call. Call trees and lists of callers merge frames by this key. */
#ifndef PROFINJ_VIEWS_CALLS_CALL_H
#define PROFINJ_VIEWS_CALLS_CALL_H

#include "analyzer/base/id_map.h"
#include "analyzer/profile/profile.h"

struct call {
    const struct function *function;
    const char *file; /* of the call, in the caller; NULL if unknown or not wanted */
    uint32_t line;
    bool is_inferred; /* its frame was restored from a tail call */
};

/* Numbers distinct calls from 1. Starts as all zero, but for `no_lines`. */
struct call_set {
    bool no_lines; /* calls of one function from several lines are one */
    struct call *items;
    size_t count;
    size_t capacity;
    struct id_map sites;
    struct id_map calls;
};

void call_set_deinit(struct call_set *set);

/* The number of a call. `site` is the calling frame, or NULL. */
uint32_t call_set_add(struct call_set *set, const struct function *function,
                      const struct frame *site);

/* The same for the function of `frame`. It counts as inferred if any frame of that call is. */
uint32_t call_set_add_frame(struct call_set *set, const struct frame *frame,
                            const struct frame *site);

static inline const struct call *call_set_get(const struct call_set *set, uint32_t number)
{
    return &set->items[number - 1];
}

/* Orders by name and line, so that equal weights print the same way each time. */
int call_compare(const struct call *a, const struct call *b);

#endif
