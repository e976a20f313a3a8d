/* The parts of `profinj info` that are single facts: the run, its settings, and its sampling. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/views/report/info.h"
#include "analyzer/views/report/run_warnings.h"
#include "preload/common/settings.h"

static struct cell *add_number(struct table *table, const char *key, const char *title,
                               enum column_type type, double number)
{
    table_add_column(table, key, title, type);
    return table_add_number(table, number);
}

static void add_text(struct table *table, const char *key, const char *title, const char *text)
{
    table_add_column(table, key, title, COLUMN_TEXT);
    table_add_text(table, text);
}

static void list_append(char **list, const char *word)
{
    AUTO_FREE char *before = *list;
    *list = before ? xasprintf("%s,%s", before, word) : xstrdup(word);
}

void info_run(const struct profile *profile, struct table *table)
{
    const struct profile_totals *totals = &profile->totals;
    const struct profile_process *first = profile_first_process(profile);
    const struct dump_text *directory = dump_text(first->dump, DUMP_TEXT_DIRECTORY);
    AUTO_FREE char *metrics = NULL;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (profile->recorded & METRIC_BIT(metric))
            list_append(&metrics, metric_table[metric].name);
    }
    add_text(table, "path", "Path", profile->run_directory);
    add_text(table, "command", "Command", first->command);
    add_text(table, "directory", "Directory", directory ? directory->text : NULL);
    add_text(table, "started", "Started", readable_clock(profile->start_realtime_ns).text);
    if (profile->horizon_ns)
        add_text(table, "kept_from", "Kept from",
                 readable_clock(profile->start_realtime_ns + profile->horizon_ns).text);
    add_number(table, "elapsed_ns", "Elapsed", COLUMN_NS, (double)totals->elapsed_ns);
    add_number(table, "user_ns", "User time", COLUMN_NS, (double)totals->usage.user_ns);
    add_number(table, "kernel_ns", "Kernel time", COLUMN_NS, (double)totals->usage.kernel_ns);
    add_number(table, "minor_faults", "Minor faults", COLUMN_COUNT,
               (double)totals->usage.minor_faults);
    add_number(table, "major_faults", "Major faults", COLUMN_COUNT,
               (double)totals->usage.major_faults);
    add_number(table, "peak_resident_bytes", "Peak resident", COLUMN_BYTES,
               totals->peak_resident ? (double)totals->peak_resident : NAN);
    add_text(table, "metrics", "Metrics", metrics);
}

/* The value that the library went by, for the settings that the header holds; else NULL. */
static char *setting_in_force(const struct dump_header *header, const char *name)
{
    static const char *const modes[] = {"cpu", "wall", "heap", "faults", "locks"};
    if (strcmp(name, "HZ") == 0)
        return xasprintf("%u", header->hz);
    if (strcmp(name, "DEPTH") == 0)
        return xasprintf("%u", header->depth);
    if (strcmp(name, "HEAP") == 0 && header->flags & DUMP_HEAP_AUTO)
        return xstrdup("auto");
    if (strcmp(name, "HEAP") == 0 && header->heap_period == 0)
        return xstrdup("exact");
    if (strcmp(name, "HEAP") == 0)
        return header->heap_period % 1024 ? xasprintf("%" PRIu64, header->heap_period)
                                          : xasprintf("%" PRIu64 "K", header->heap_period / 1024);
    if (strcmp(name, "FAULTS") == 0)
        return header->fault_period > 1 ? xasprintf("%" PRIu64, header->fault_period)
                                        : xstrdup(header->fault_period ? "exact" : "auto");
    char *list = NULL;
    for (size_t i = 0; strcmp(name, "MODE") == 0 && i < ARRAY_LENGTH(modes); i++) {
        if (header->modes >> i & 1)
            list_append(&list, modes[i]);
    }
    return list;
}

void info_settings(const struct profile *profile, struct table *table)
{
    const struct dump *dump = profile_first_process(profile)->dump;
    for (size_t i = 0; i < settings_count; i++) {
        const char *name = settings_table[i].name;
        AUTO_FREE char *in_force = setting_in_force(&dump->header, name);
        const char *value = in_force ? in_force : dump_setting(dump, name);
        if (value)
            add_text(table, name, name, value);
    }
}

/* Text gives the part's share as well. */
static void add_part(struct table *table, const char *key, const char *title, enum column_type type,
                     double part, double whole)
{
    struct cell *cell = add_number(table, key, title, type, part);
    if (whole > 0)
        cell->text =
            xasprintf("%s (%s)", readable_as(type, part).text, readable_share(part / whole).text);
}

static void add_cpu_sampling(struct table *table, const struct coverage *coverage)
{
    double cpu = coverage->cpu;
    const struct stack_counts *counts = &coverage->stacks;
    double stacks = (double)counts->whole + (double)counts->recovered + (double)counts->truncated;
    add_number(table, "expected_samples", "Samples expected", COLUMN_COUNT,
               cpu * coverage->hz / 1e9);
    add_number(table, "samples", "Samples taken", COLUMN_COUNT, coverage->samples);
    add_number(table, "achieved_hz", "Rate achieved (Hz)", COLUMN_COUNT,
               coverage->samples * 1e9 / (cpu - coverage->startup));
    add_part(table, "whole_stacks", "Whole stacks", COLUMN_COUNT, (double)counts->whole, stacks);
    add_part(table, "recovered_stacks", "Recovered stacks", COLUMN_COUNT, (double)counts->recovered,
             stacks);
    add_part(table, "truncated_stacks", "Truncated stacks", COLUMN_COUNT, (double)counts->truncated,
             stacks);
    add_part(table, "startup_ns", "CPU before sampling", COLUMN_NS, coverage->startup, cpu);
    add_part(table, "unsampled_ns", "CPU with no stack", COLUMN_NS, coverage->unsampled, cpu);
    add_part(table, "guessed_ns", "CPU with a likely stack", COLUMN_NS, coverage->guessed, cpu);
    add_part(table, "late_ns", "CPU sampled late", COLUMN_NS, coverage->late, cpu);
    add_part(table, "profiler_ns", "CPU in the profiler", COLUMN_NS, coverage->profiler, cpu);
    add_number(table, "exit_ns", "CPU in exits", COLUMN_NS, coverage->exit);
    add_number(table, "unrecorded_ns", "CPU not recorded", COLUMN_NS, coverage->escaped);
    add_number(table, "runnable_ns", "Waiting for a CPU", COLUMN_NS,
               coverage->runnable > 0 ? coverage->runnable : NAN);
}

void info_sampling(const struct profile *profile, struct table *table)
{
    struct coverage coverage = profile_coverage(profile);
    if (coverage.hz)
        add_cpu_sampling(table, &coverage);
    if (profile->recorded & METRIC_BIT(METRIC_FAULTS)) {
        double faults = (double)usage_faults(&profile->totals.usage);
        add_part(table, "event_faults", "Faults by perf events", COLUMN_COUNT,
                 coverage.event_faults, faults);
        add_part(table, "counted_faults", "Faults by getrusage", COLUMN_COUNT,
                 coverage.counted_faults, faults);
    }
    AUTO_FREE char *refusal = perf_refusal_text(profile);
    add_text(table, "perf_refusal", refusal ? "Perf events" : NULL, refusal);
    add_number(table, "paused_ns", coverage.paused > 0 ? "Paused" : NULL, COLUMN_NS,
               coverage.paused);
}
