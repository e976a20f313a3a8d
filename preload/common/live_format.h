/*
 * The part of the dump format that is updated in place, so that a killed process leaves its tallies
 * as they stood. The fields of a live record are DUMP_LIVE_PADDING bytes and then one of these
 * structs, at a multiple of 8 in the file. Its time is 0. The rules of format.h hold here too.
 */
#ifndef PROFINJ_COMMON_LIVE_FORMAT_H
#define PROFINJ_COMMON_LIVE_FORMAT_H

#include "preload/common/format.h"
#include "preload/common/histogram.h"

enum {
    DUMP_LIVE_PADDING = 4,
    DUMP_MAX_COUNTERS = 16,
    DUMP_MAX_REGION_NAME = 1024,
};

/* A perf event's count. It was on the hardware for `running_ns` out of `enabled_ns`. */
struct dump_count {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

enum dump_region_flag {
    DUMP_REGION_FIRST_CALL = 1 << 0, /* the first call of its name in this process */
    DUMP_REGION_EMPTY = 1 << 1,      /* empty regions, timed to learn the cost of the marks */
    DUMP_REGION_STRAY = 1 << 2,      /* `calls` counts the ends of this name that had no begin */
    DUMP_REGION_EXCESS = 1 << 3,     /* stands for the regions beyond the library's limit */
};

/*
 * DUMP_REGION: the calls of one name inside one parent, by one thread at a time. Many may share a
 * name and a parent. Times are in 1 / 2^unit_shift of a tick. `counter_count` of dump_count follow
 * at `size`, in the order of the DUMP_COUNTER records, and then the name.
 */
struct dump_region {
    uint32_t size; /* of this struct; 0 until the record is filled in */
    uint32_t id;
    uint32_t parent; /* a lower id, or 0 */
    uint32_t flags;
    uint32_t name_length;
    uint16_t counter_count;
    uint16_t unit_shift;
    uint64_t begun;
    uint64_t calls; /* that have ended */
    uint64_t min;
    uint64_t max;

    /* The rest, and the counters, leave out calls that are inside a call of the same name. */
    uint64_t outer_calls;
    uint64_t total;
    uint64_t inner_calls; /* of any region inside this one, whose marks are part of `total` */
    uint64_t allocations;
    uint64_t allocated_bytes;

    uint64_t thread; /* that made the calls; 0 if several did, or if `size` leaves this out */
};

/* DUMP_REGION_TIMES: one row of a region's histogram. A region with one call may have none. */
struct dump_region_times {
    uint32_t region;
    uint32_t row;
    uint64_t counts[HISTOGRAM_COLUMNS];
};

enum dump_counter_flag {
    DUMP_COUNTER_SAMPLED = 1 << 0,   /* PROFINJ_EVENT, which has no count; else PROFINJ_COUNTERS */
    DUMP_COUNTER_USER_ONLY = 1 << 1, /* leaves out what happened in the kernel */
    DUMP_COUNTER_NS = 1 << 2,
    DUMP_COUNTER_GAPS = 1 << 3, /* some thread could not open it: for its regions, or to sample */
};

/* DUMP_COUNTER: an event, over all threads. A zero byte ends each text. */
struct dump_counter {
    char name[96];
    char problem[128]; /* why it is not available, or empty */
    _Atomic uint64_t flags;
    uint64_t period;
    struct dump_count count;
};

/* DUMP_CALLS: a function whose calls are counted. */
struct dump_calls {
    uint64_t address;
    _Atomic uint64_t calls;
    uint32_t cost_ns; /* of counting one call */
    uint32_t is_breakpoint;
};

/* What became of a name in PROFINJ_CALLS. */
enum dump_calls_outcome {
    DUMP_CALLS_COUNTED,
    DUMP_CALLS_NOT_FOUND,
    DUMP_CALLS_NO_BREAKPOINT, /* the processor's four are taken */
    DUMP_CALLS_REFUSED,       /* by perf_event_open */
};

#endif
