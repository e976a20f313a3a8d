/* Which perf events this machine lets this user count, found by opening them. */
#ifndef PROFINJ_ANALYSES_MEASURE_AVAILABILITY_H
#define PROFINJ_ANALYSES_MEASURE_AVAILABILITY_H

#include "preload/common/event.h"

struct availability {
    const char *problem; /* why it cannot be counted, or NULL */
    bool counts_kernel;
    bool can_sample;
};

struct availability event_availability(const struct event *event);

#endif
