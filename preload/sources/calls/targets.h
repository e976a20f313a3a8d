/* From the names in PROFINJ_CALLS to the addresses of functions. For the start only. */
#ifndef PROFINJ_SOURCES_CALLS_TARGETS_H
#define PROFINJ_SOURCES_CALLS_TARGETS_H

#include "preload/common/format.h"
#include "preload/sources/calls/function_names.h"

struct call_name {
    struct substring text;
    enum name_match best;
    enum symbol_piece min_piece; /* the lowest among its best matches */
    bool has_target;
    enum dump_calls_outcome outcome;
};

struct call_target {
    uintptr_t address;
    struct call_name *name;
    enum name_match match;
    enum symbol_piece piece;
    bool is_instrumented;
    bool is_first; /* of its name */
};

struct call_targets {
    struct call_name *names;
    size_t name_count;
    struct call_target *items; /* in the order of the modules; an address may come twice */
    size_t count;
    size_t capacity;
};

/* A name matches all its overloads, instances and clones. "*" is every instrumented function. */
void call_targets_find(const char *list, struct call_targets *targets);

#endif
