#include "analyzer/cli/observers.h"

#include "analyzer/analyses/diagnose/cpu_owners.h"
#include "analyzer/analyses/diagnose/locks.h"
#include "analyzer/analyses/measure/calls.h"
#include "analyzer/analyses/measure/counters.h"
#include "analyzer/analyses/measure/regions.h"
#include "analyzer/analyses/memory/fault_owners.h"
#include "analyzer/analyses/memory/heap.h"
#include "analyzer/analyses/memory/residency.h"
#include "analyzer/profile/samples.h"
#include "analyzer/symbols/program.h"
#include "analyzer/views/findings/lock_text.h"
#include "analyzer/views/report/memory_notes.h"
#include "analyzer/views/report/run_warnings.h"

static const struct observer *const always[] = {
    &recording_warnings_observer, &regions_observer, &calls_observer, &event_notes_observer, NULL,
};

static const struct observer_table table = {
    .always = always,
    .metrics[METRIC_CPU] = {&cpu_observer, cpu_is_in_dump},
    .metrics[METRIC_WALL].observer = &wall_observer,
    .metrics[METRIC_ALLOC].observer = &heap_observer,
    .metrics[METRIC_ALLOCS].observer = &heap_observer,
    .metrics[METRIC_PEAK].observer = &heap_observer,
    .metrics[METRIC_LIVE].observer = &heap_observer,
    .metrics[METRIC_TEMP].observer = &heap_observer,
    .metrics[METRIC_MAPPED].observer = &heap_observer,
    .metrics[METRIC_CPU_OWNERS].observer = &cpu_owners_observer,
    .metrics[METRIC_FAULTS].observer = &faults_observer,
    .metrics[METRIC_FAULT_OWNERS].observer = &fault_owners_observer,
    .metrics[METRIC_UNTOUCHED].observer = &residency_observer,
    .metrics[METRIC_LOCK_WAIT].observer = &locks_observer,
    .metrics[METRIC_LOCK_HOLDERS].observer = &locks_observer,
    .metrics[METRIC_EVENT] = {&event_observer, event_is_in_dump},
};

static char *find_problem(const char *program)
{
    return program_check(program).explanation;
}

struct profile *load_profile(const struct query *query, char **error)
{
    struct profile *profile = profile_load(query, &table, error);
    if (profile) {
        warn_about_escapes(profile, find_problem);
        warn_about_memory(profile);
        warn_about_samples(profile);
        warn_about_locks(profile);
        symbols_keep(profile->symbols);
    }
    return profile;
}
