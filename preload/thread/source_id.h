/* Each source's index in thread->source_state. The order here means nothing. */
#ifndef PROFINJ_THREAD_SOURCE_ID_H
#define PROFINJ_THREAD_SOURCE_ID_H

enum source_id {
    SOURCE_ALLOCATED,
    SOURCE_CALLS,
    SOURCE_COUNTERS,
    SOURCE_CPU,
    SOURCE_EVENT,
    SOURCE_FAULTS,
    SOURCE_HEAP,
    SOURCE_LOCKS,
    SOURCE_REGIONS,
    SOURCE_RESIDENCY,
    SOURCE_STATUS,
    SOURCE_TOTALS,
    SOURCE_WALL,
    SOURCE_COUNT
};

#endif
