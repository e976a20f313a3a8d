/*
 * Perf events, by the names that `perf list` gives them. Nothing here allocates; parsing may read
 * files under /sys.
 */
#ifndef PROFINJ_COMMON_EVENT_H
#define PROFINJ_COMMON_EVENT_H

#include <linux/perf_event.h>

#include "preload/common/quantity.h"

enum {
    EVENT_MAX_NAME = 96,
    EVENT_MAX_CORE_TYPES = 3,
};

#define EVENT_PMU_DIRECTORY "/sys/bus/event_source/devices"

/* Completes "expected ..." in the error for an unknown name. */
#define EVENT_ACCEPTED "a name from `profinj events`, rHEX or PMU/TERMS/"

/* An event with a fixed name. */
struct event_name {
    const char *name;
    const char *alias; /* or NULL */
    uint32_t type;
    uint64_t config;
    uint64_t period; /* between samples, unless the user gives one */
    const char *help;
};

extern const struct event_name event_names[];
extern const size_t event_name_count;

enum event_scope {
    EVENT_ANYWHERE, /* user code, and the kernel too where that is allowed */
    EVENT_USER,     /* ":u" */
    EVENT_KERNEL,   /* ":k" */
};

struct event {
    char name[EVENT_MAX_NAME]; /* as typed, without the period */
    uint32_t type;
    uint64_t config[3];
    uint64_t period;
    bool has_period; /* the user gave it */
    enum event_scope scope;
};

/* Takes the next name from a list with commas. False at the end. */
bool event_list_next(const char **list, struct substring *name);

/* NAME[:u|:k][@PERIOD], where NAME is in the table, or is as L1-dcache-loads, r1a8 or msr/tsc/. */
bool event_parse(struct substring text, struct event *event);

/* Fills in `type` and `config` from the PMU's description of itself: "cpu", "event=0x3c,edge". */
bool event_parse_pmu(struct substring pmu, struct substring terms, struct event *event);

/*
 * On a hybrid Intel processor, gives the PMU type of each type of core, performance cores first.
 * Returns their number: 0 on any other processor.
 */
size_t event_hybrid_pmus(uint32_t types[EVENT_MAX_CORE_TYPES]);

/* Spreads a value over the bits that a PMU's format names: "config:0-7,32-35". */
bool event_place_bits(struct substring format, uint64_t value, struct event *event);

/* A number in this base and nothing else. */
bool event_parse_number(struct substring digits, unsigned base, uint64_t *number);

/* Whether it counts nanoseconds. These count the kernel's time whatever the scope. */
bool event_is_clock(const struct event *event);

/* Whether it never happens in user code, so that counting there would always give 0. */
bool event_is_in_kernel_only(const struct event *event);

/* Attributes for counting it, with the times that scaling needs. */
struct perf_event_attr event_attributes(const struct event *event);

/* Attributes for sampling it, in user code only: a signal would interrupt a system call. */
struct perf_event_attr event_sampling_attributes(const struct event *event);

/*
 * Opens an event through `open`, which returns 0 or an error number, and returns the same. If
 * counting in the kernel is refused and not essential, it retries with `exclude_kernel` set.
 */
int event_open(const struct event *event, struct perf_event_attr *attr,
               int (*open)(const struct perf_event_attr *attr, void *target), void *target);

/* Why the event could not be opened. Completes "not available: ...". */
const char *event_explain(const struct event *event, int error);

#endif
