/* A point in time as a user types it: "90s" after the start of a run, "14:05", or ISO 8601. */
#ifndef PROFINJ_BASE_MOMENT_H
#define PROFINJ_BASE_MOMENT_H

#include <stdbool.h>
#include <stdint.h>

#include "analyzer/base/units.h"

enum moment_kind {
    MOMENT_NONE,
    MOMENT_ELAPSED,
    MOMENT_TIME_OF_DAY, /* in the local time zone; `ns` are since midnight */
    MOMENT_DATE,        /* `ns` are since 1970 */
};

struct moment {
    enum moment_kind kind;
    uint64_t ns;
};

bool moment_parse(const char *text, struct moment *moment);

/*
 * The real time of a moment, for a run that lasted from `start_ns` to `end_ns`. A time of day is
 * the last one in the run, or else the nearest to it.
 */
uint64_t moment_realtime_ns(struct moment moment, uint64_t start_ns, uint64_t end_ns);

/* The first time after `realtime_ns` that has a time of day. */
uint64_t moment_next_ns(struct moment time_of_day, uint64_t realtime_ns);

/* As readable_ns, but long times are "25.0 min", "3.50 h" or "12.0 d". */
struct readable readable_duration(double ns);

/* Local time in ISO 8601, to the second. */
struct readable readable_clock(uint64_t realtime_ns);

#endif
