/* To add a source, give it an id in thread/source_id.h and a row here. */
#include "preload/runtime/sources.h"

extern HIDDEN const struct source cpu_source, wall_source, heap_source, residency_source,
    allocated_source, totals_source, counters_source, calls_source, event_source, regions_source,
    status_source, locks_source, faults_source;

/*
 * Sources are called in this order, which matters in three places. `cpu` comes before `regions`,
 * which uses the preemptions that it finds. `totals` comes before `counters` and `calls`, because
 * its start empties the list that theirs fill. `faults` comes last, to tell the faults that the
 * other sources have caused from the program's.
 */
const struct source_entry all_sources[] = {
    {SOURCE_CPU, &cpu_source},
    {SOURCE_WALL, &wall_source},
    {SOURCE_HEAP, &heap_source},
    {SOURCE_RESIDENCY, &residency_source},
    {SOURCE_ALLOCATED, &allocated_source},
    {SOURCE_TOTALS, &totals_source},
    {SOURCE_COUNTERS, &counters_source},
    {SOURCE_CALLS, &calls_source},
    {SOURCE_EVENT, &event_source},
    {SOURCE_REGIONS, &regions_source},
    {SOURCE_LOCKS, &locks_source},
    {SOURCE_STATUS, &status_source},
    {SOURCE_FAULTS, &faults_source},
};

_Static_assert(COUNT_OF(all_sources) == SOURCE_COUNT, "each id needs a row");
