#include "analyzer/views/report/stat_table.h"

#include <string.h>

#include "analyzer/analyses/measure/availability.h"
#include "analyzer/base/alloc.h"

struct line {
    const char *name;
    const char *title;
    enum column_type type;
    const char *note;
};

static const struct line lines[FIGURE_FIRST_COUNTER] = {
    [FIGURE_ELAPSED] = {"elapsed", "Elapsed", COLUMN_NS, NULL},
    [FIGURE_CPU] = {"cpu", "CPU time", COLUMN_NS, NULL},
    [FIGURE_USER] = {"user", "  user", COLUMN_NS, NULL},
    [FIGURE_KERNEL] = {"kernel", "  kernel", COLUMN_NS, NULL},
    [FIGURE_RUNNABLE] = {"runnable", "Waiting for a CPU", COLUMN_NS, NULL},
    [FIGURE_CPUS] = {"cpus", "CPUs used", COLUMN_REAL, NULL},
    [FIGURE_FAULTS] = {"faults", "Page faults", COLUMN_COUNT, NULL},
    [FIGURE_MAJOR_FAULTS] = {"faults-major", "  major", COLUMN_COUNT, NULL},
    [FIGURE_SWITCHES] = {"switches", "Context switches", COLUMN_COUNT, NULL},
    [FIGURE_INVOLUNTARY_SWITCHES] = {"switches-involuntary", "  involuntary", COLUMN_COUNT, NULL},
    [FIGURE_PEAK_RESIDENT] = {"peak-resident", "Peak resident", COLUMN_BYTES, NULL},
    [FIGURE_ALLOCATIONS] = {"allocations", "Allocations", COLUMN_COUNT, NULL},
    [FIGURE_ALLOCATED] = {"allocated", "  bytes", COLUMN_BYTES, NULL},
    [FIGURE_IPC] = {"ipc", "Instructions a cycle", COLUMN_REAL, NULL},
};

static void add_columns(struct table *table, const struct stat_report *report, bool is_text)
{
    if (is_text) {
        table->headless = report->run_count == 1;
        table_add_column(table, NULL, "", COLUMN_LABEL);
        table_add_column(table, NULL, "Mean", COLUMN_REAL);
        table_add_column(table, NULL, "Std dev", COLUMN_SHARE)->optional = true;
        table_add_column(table, NULL, "Min", COLUMN_REAL)->optional = true;
        table_add_column(table, NULL, "Max", COLUMN_REAL)->optional = true;
        table_add_column(table, NULL, "", COLUMN_NOTE)->spare = true;
        return;
    }
    table_add_column(table, "name", NULL, COLUMN_LABEL);
    table_add_column(table, "value", NULL, COLUMN_REAL);
    table_add_column(table, "unit", NULL, COLUMN_LABEL);
    table_add_column(table, "stddev", NULL, COLUMN_REAL);
    table_add_column(table, "min", NULL, COLUMN_REAL);
    table_add_column(table, "max", NULL, COLUMN_REAL);
    table_add_column(table, "note", NULL, COLUMN_PROSE);
}

static void add_readable(struct table *table, enum column_type type, double value)
{
    struct cell *cell = table_add_number(table, value);
    if (!isnan(value))
        cell->text = xstrdup(readable_as(type, value).text);
}

static void add_line(struct table *table, bool is_text, struct line line, struct spread spread)
{
    if (!is_text) {
        table_add_text(table, line.name);
        table_add_number(table, spread.mean);
        table_add_text(table, line.type == COLUMN_NS      ? "ns"
                              : line.type == COLUMN_BYTES ? "bytes"
                              : line.type == COLUMN_COUNT ? "count"
                                                          : "ratio");
        table_add_number(table, spread.deviation);
        table_add_number(table, spread.min);
        table_add_number(table, spread.max);
        table_add_text(table, line.note);
        return;
    }
    bool has_spread = !isnan(spread.deviation);
    table_add_text(table, line.title);
    if (isnan(spread.mean))
        table_add_text(table, "not available");
    else
        add_readable(table, line.type, spread.mean);
    table_add_number(table, spread.deviation / spread.mean);
    add_readable(table, line.type, has_spread ? spread.min : NAN);
    add_readable(table, line.type, has_spread ? spread.max : NAN);
    table_add_text(table, line.note ? line.note : "");
}

static char *counter_note(const struct counter *counter)
{
    double coverage = count_coverage(&counter->count);
    bool is_user_only = counter->flags & DUMP_COUNTER_USER_ONLY;
    if (counter->problem)
        return xstrdup(counter->problem);
    if (coverage == 0)
        return xstrdup("other events held the processor's counters all the time");
    if (coverage < 1)
        return xasprintf("%sscaled up from %s of the time", is_user_only ? "user code only; " : "",
                         readable_share(coverage).text);
    return is_user_only ? xstrdup("user code only") : NULL;
}

static void add_counters(const struct stat_report *report, bool is_text, struct table *table)
{
    for (size_t i = 0; report->counters && i < report->counters->count; i++) {
        const struct counter *counter = &report->counters->items[i];
        AUTO_FREE char *note = counter_note(counter);
        enum column_type type = counter->flags & DUMP_COUNTER_NS ? COLUMN_NS : COLUMN_COUNT;
        add_line(table, is_text, (struct line){counter->name, counter->name, type, note},
                 figures_spread(report->runs, report->run_count, FIGURE_FIRST_COUNTER + i));
    }
}

static bool is_counted(const struct counters *counters, const char *name)
{
    for (size_t i = 0; counters && i < counters->count; i++)
        if (strcmp(counters->items[i].name, name) == 0)
            return true;
    return false;
}

/* The usual events that the run lacks, each with the reason. */
static void add_missing_counters(const struct stat_report *report, bool is_text,
                                 struct table *table)
{
    const char *list = STAT_COUNTERS;
    for (struct substring name; event_list_next(&list, &name);) {
        struct event event;
        event_parse(name, &event);
        if (is_counted(report->counters, event.name))
            continue;
        const char *note = report->is_from_here ? event_availability(&event).problem : NULL;
        if (!note)
            note = report->counters ? "it was not in PROFINJ_COUNTERS" : "nothing was recorded";
        add_line(table, is_text, (struct line){event.name, event.name, COLUMN_COUNT, note},
                 (struct spread){NAN, NAN, NAN, NAN});
    }
}

static void add_figure(const struct stat_report *report, bool is_text, struct table *table,
                       enum figure figure)
{
    struct line line = lines[figure];
    struct spread spread = figures_spread(report->runs, report->run_count, figure);
    bool is_heap = figure == FIGURE_ALLOCATIONS || figure == FIGURE_ALLOCATED;
    if (isnan(spread.mean) && figure == FIGURE_RUNNABLE)
        return;
    if (isnan(spread.mean))
        line.note = figure == FIGURE_IPC ? "it needs cycles and instructions"
                    : is_heap ? "a process ran no exit handler, or its malloc was out of reach"
                              : "nothing was recorded";
    else if (is_heap && figures_mean(report->runs, report->run_count).estimates_allocations)
        line.note = "estimated from samples";
    add_line(table, is_text, line, spread);
}

void stat_fill_table(const struct stat_report *report, bool is_text, struct table *table)
{
    add_columns(table, report, is_text);
    for (enum figure figure = 0; figure < FIGURE_IPC; figure++)
        add_figure(report, is_text, table, figure);
    add_counters(report, is_text, table);
    add_missing_counters(report, is_text, table);
    add_figure(report, is_text, table, FIGURE_IPC);
}

const char *bottleneck_name(enum bottleneck bottleneck)
{
    static const char *const names[] = {
        [BOTTLENECK_COMPUTING] = "computing",
        [BOTTLENECK_MEMORY] = "memory",
        [BOTTLENECK_KERNEL] = "kernel",
        [BOTTLENECK_BLOCKED] = "blocked",
    };
    return names[bottleneck];
}

char *verdict_text(const struct run_verdict *verdict)
{
    if (verdict->bottleneck == BOTTLENECK_BLOCKED)
        return xasprintf("The program is blocked for %s of its time, and `profinj record --mode "
                         "wall` shows on what.",
                         readable_share(verdict->blocked_share).text);
    if (verdict->is_too_short)
        return xasprintf(
            "The program used only %s of CPU: too little to tell user from kernel time.",
            readable_ns(verdict->cpu_ns).text);
    if (verdict->bottleneck == BOTTLENECK_KERNEL)
        return xasprintf(
            "The program is in the kernel for %s of its CPU time, on system calls or page faults.",
            readable_share(verdict->kernel_share).text);
    if (verdict->bottleneck == BOTTLENECK_MEMORY)
        return xasprintf(
            "The program is waiting for memory: it finishes only %s instructions a cycle.",
            readable_real(verdict->ipc).text);
    if (isnan(verdict->ipc))
        return xstrdup("The program is computing in its own code, though without counts of cycles "
                       "and instructions that cannot be told from waiting for memory.");
    return xasprintf("The program is computing, at %s instructions a cycle.",
                     readable_real(verdict->ipc).text);
}
