#include "analyzer/views/compare/gate.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/units.h"
#include "analyzer/profile/coverage.h"
#include "analyzer/views/compare/comparison_table.h"

/* A machine is busy if threads waited for a CPU for this part of the time that they ran. */
static const double busy_share = 0.1;

static const char *const side_names[SIDE_COUNT] = {"before", "after"};

static bool compares_single_times(const struct comparison *comparison)
{
    return metric_table[comparison->metric].unit == METRIC_UNIT_NS &&
           !comparison_has_repetitions(comparison);
}

void gate_warn_if_busy(const struct comparison *comparison, struct warnings *warnings)
{
    for (enum side side = BEFORE; side < SIDE_COUNT && compares_single_times(comparison); side++) {
        struct coverage coverage = profile_coverage(comparison->profiles[side]);
        if (coverage.runnable > busy_share * coverage.cpu && coverage.runnable > MAX_PREEMPTION_NS)
            warnings_add(warnings, "busy-machine",
                         "%s: the machine was busy (threads waited %s for a CPU and ran for %s), "
                         "so the same program can differ by far more than the error shown; record "
                         "each side with --repeat 5",
                         side_names[side], readable_ns(coverage.runnable).text,
                         readable_ns(coverage.cpu).text);
    }
}

/* The last image of the process that began a repetition, which has its exit status. */
static const struct dump_header *ending_of(const struct profile *profile, size_t first)
{
    const struct dump_header *last = &profile->processes[first].dump->header;
    for (size_t i = first + 1; i < profile->process_count && last->end == DUMP_END_EXEC; i++) {
        const struct dump_header *header = &profile->processes[i].dump->header;
        if (header->pid == last->pid)
            last = header;
    }
    return last;
}

/* Why the metric's total misses part of what the side did, or NULL. */
static const char *missing_part(const struct comparison *comparison, enum side side)
{
    const struct profile *profile = comparison->profiles[side];
    const struct warnings *own = &profile->warnings;
    if (warnings_count(own, "stopped"))
        return "its recording stopped early";
    if (warnings_count(own, "damaged-dump") || warnings_count(own, "unreadable-dump"))
        return "a dump is damaged";
    if (warnings_count(own, "still-running"))
        return "it is still running";
    /* CPU time and faults are reconciled with the kernel's totals; the heap cannot be. */
    if (metric_table[comparison->metric].modes & DUMP_MODE_HEAP &&
        warnings_count(own, "lost-records"))
        return "records were lost";
    if (comparison->metric != METRIC_CPU && warnings_count(own, "unrecorded-processes"))
        return "some of its processes were not recorded";
    const struct repetitions *repetitions = &comparison->repetitions[side];
    const struct dump_header *other = ending_of(comparison->profiles[side == BEFORE], 0);
    for (size_t i = 0; i < repetitions->count; i++) {
        const struct dump_header *ending = ending_of(profile, repetitions->firsts[i]);
        if (ending->end == DUMP_END_NONE && warnings_count(own, "no-exit"))
            return "its program was killed or crashed";
        if (ending->end == DUMP_END_EXIT && ending->exit_status != 0 &&
            ending->exit_status != other->exit_status)
            return "its program failed, with another exit status than on the other side";
    }
    return NULL;
}

static size_t commands_started(const struct profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->process_count; i++)
        count += process_begins_run(profile, i) && profile->processes[i].dump->header.rank < 0;
    return count;
}

static bool refuses(const struct comparison *comparison, struct warnings *warnings)
{
    size_t commands[SIDE_COUNT];
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const char *cause = missing_part(comparison, side);
        if (cause)
            warnings_add(warnings, "incomplete-run", "%s: too incomplete to judge, because %s",
                         side_names[side], cause);
        commands[side] =
            commands_started(comparison->profiles[side]) / comparison->repetitions[side].count;
    }
    /* Under a static launcher, each child counts as started, so only a single one is evidence. */
    if ((commands[BEFORE] == 1 && commands[AFTER] > 1) ||
        (commands[AFTER] == 1 && commands[BEFORE] > 1))
        warnings_add(warnings, "incomplete-run",
                     "the runs cannot be judged, because before holds %zu commands and after %zu, "
                     "which are not repetitions of one; give each command a run of its own",
                     commands[BEFORE], commands[AFTER]);
    return warnings_count(warnings, "incomplete-run") > 0;
}

enum gate_verdict gate_judge(const struct comparison *comparison, double limit_percent,
                             struct warnings *warnings)
{
    if (refuses(comparison, warnings))
        return GATE_REFUSED;
    if (compares_single_times(comparison))
        warnings_add(warnings, "single-run",
                     "with one run a side, the error leaves out how much the same program varies "
                     "from run to run; record each side with --repeat 5");
    const struct change *overall = &comparison->overall;
    if (!(change_ratio(overall) * 100 > limit_percent))
        return GATE_PASSED;
    if (change_is_significant(overall))
        return GATE_FAILED;
    warnings_add(warnings, "growth-within-error", "%s grew by more than %g%% (%s), but by less %s",
                 metric_table[comparison->metric].name, limit_percent,
                 change_readable_ratio(overall).text,
                 comparison_has_repetitions(comparison)
                     ? "than the spread of the repetitions explains; record more of them to tell"
                     : "than its sampling error; run longer or sample more often to tell");
    return GATE_PASSED;
}
