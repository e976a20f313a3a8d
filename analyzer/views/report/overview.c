#include "analyzer/views/report/overview.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/analyses/diagnose/diagnose.h"
#include "analyzer/analyses/measure/figures.h"
#include "analyzer/analyses/measure/process_tree.h"
#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/coverage.h"
#include "analyzer/views/findings/finding_text.h"
#include "analyzer/views/report/row_keys.h"
#include "analyzer/views/report/row_table.h"

static const struct section {
    enum metric metric;
    size_t rows;
    double least; /* a smaller total is not worth a section */
} sections[] = {
    {METRIC_CPU, 4, 1},
    {METRIC_WALL, 4, 1},
    {METRIC_LOCK_HOLDERS, 3, 1e6},
    {METRIC_EVENT, 3, 1},
    {METRIC_ALLOC, 3, 1},
    /* Any program takes some hundreds while it is loaded. */
    {METRIC_FAULTS, 3, 500},
};

enum {
    CALL_ROWS = 4,
    FINDINGS = 2,
};

static const double least_percent = 0.5;

void overview_prepare(struct query *query)
{
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++)
        query->metrics |= METRIC_BIT(sections[i].metric);
    query->metrics |= METRIC_BIT(METRIC_ALLOCS) | METRIC_BIT(METRIC_PEAK);
    query->detail = DETAIL_PROCESSES;
    figures_count_allocations(query);
    diagnose_prepare(query);
}

static void print_time(const struct profile *profile, struct process_counts counts, FILE *out)
{
    const struct profile_totals *totals = &profile->totals;
    size_t processes = counts.processes, threads = counts.threads;
    double elapsed = (double)totals->elapsed_ns;
    terminal_print_line(out, STYLE_PLAIN,
                        "Time    %s elapsed, %s user, %s kernel; %zu thread%s in %zu process%s",
                        readable_ns(elapsed).text, readable_ns((double)totals->usage.user_ns).text,
                        readable_ns((double)totals->usage.kernel_ns).text, threads,
                        threads == 1 ? "" : "s", processes, processes == 1 ? "" : "es");
    struct coverage coverage = profile_coverage(profile);
    if (coverage.runnable > elapsed / 4)
        terminal_print_line(out, STYLE_PLAIN, "Load    %s of waiting for a CPU%s",
                            readable_ns(coverage.runnable).text,
                            threads > 1 ? ", summed over the threads: the CPUs were busy"
                                        : ": the machine was busy");
    if (coverage.paused > 0)
        terminal_print_line(out, STYLE_PLAIN,
                            "Paused  for %s, which the heap figures and the sections leave out",
                            readable_ns(coverage.paused).text);
}

static void print_heap(const struct profile *profile, FILE *out)
{
    uint64_t period = profile_first_process(profile)->dump->header.heap_period;
    struct heap_caveats caveats = heap_caveats(profile);
    AUTO_FREE char *allocated = allocation_total_text(profile, "allocation");
    double blocks, bytes;
    if (caveats.unseen_in)
        terminal_print_line(out, STYLE_PLAIN,
                            "Heap    peak %s from malloc%s; %s is elsewhere, see `profinj memory`",
                            metric_readable_total(profile, METRIC_PEAK).text,
                            process_sum_label(profile).text,
                            readable_bytes(caveats.unseen_bytes).text);
    else if (profile->series[METRIC_ALLOC].count == 0 &&
             figures_counted_allocations(profile, &blocks, &bytes))
        terminal_print_line(out, STYLE_PLAIN, "Heap    %s; PROFINJ_HEAP=exact shows where",
                            allocated);
    else if (period && profile->series[METRIC_ALLOC].count == 0)
        terminal_print_line(out, STYLE_PLAIN,
                            "Heap    no samples, at one for each %s; PROFINJ_HEAP=exact counts all",
                            readable_bytes((double)period).text);
    else
        terminal_print_line(out, STYLE_PLAIN, "Heap    %s; peak %s%s", allocated,
                            metric_readable_total(profile, METRIC_PEAK).text,
                            process_sum_label(profile).text);
}

static void print_totals(const struct profile *profile, FILE *out)
{
    const struct profile_totals *totals = &profile->totals;
    const struct usage *usage = &totals->usage;
    terminal_print_title(out, profile_first_process(profile)->command);
    struct process_counts counts = process_counts(profile);
    print_time(profile, counts, out);
    if (profile->gathered & METRIC_BIT(METRIC_ALLOC))
        print_heap(profile, out);
    terminal_print_line(
        out, STYLE_PLAIN, "Memory  %s page faults, %s of them major; peak resident %s%s",
        readable_count((double)usage_faults(usage)).text,
        readable_count((double)usage->major_faults).text,
        totals->peak_resident ? readable_bytes((double)totals->peak_resident).text : "unknown",
        counts.processes > 1 ? " in the largest process" : "");
}

static void print_rows(const struct profile *profile, const struct section *section,
                       const struct rows *rows, enum row_key by, FILE *out)
{
    AUTO_TABLE struct table table = {.headless = true, .indent = 2};
    table_add_column(&table, NULL, "Share", COLUMN_SHARE)->heat = true;
    table_add_column(&table, NULL, "Error", COLUMN_SHARE)->optional = true;
    table_add_column(&table, NULL, "Self", COLUMN_REAL)->spare = true;
    if (by == BY_LINE)
        table_add_column(&table, NULL, "Line", COLUMN_PATH);
    table_add_column(&table, NULL, "Name", COLUMN_TEXT);
    table_add_column(&table, NULL, "State", COLUMN_PROSE)->optional = true;
    for (size_t i = 0; i < section->rows && i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        AUTO_FREE char *place = by == BY_LINE ? row_place(row) : NULL;
        table_add_number(&table, row->self.value / rows->total.value);
        table_add_share_error(&table, row->self, rows->total);
        table_add_textf(&table, "%9s", metric_readable(section->metric, row->self.value).text);
        if (by == BY_LINE)
            table_add_text(&table, place)->style = STYLE_CYAN;
        if (by == BY_PROGRAM && !row->is_label)
            table_add_text(&table, row->process->program);
        else
            table_add_function(&table, profile, row, by);
        table_add_text(&table, row->idle > row->self.value / 2      ? "[idle]"
                               : row->waiting > row->self.value / 2 ? row->state
                                                                    : NULL);
    }
    table_print_text(&table, out);
}

/* Returns the share of the total that the kept rows have. */
static double keep_own_lines(struct rows *rows)
{
    size_t kept = 0;
    double sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        /* A JIT compiler's lower tiers give only a file. */
        if (!row->is_system && (row->line || (row->file && row->module->is_generated))) {
            sum += row->self.value;
            rows->items[kept++] = *row;
        }
    }
    rows->count = kept;
    return sum / rows->total.value;
}

static void print_ranks(const struct profile *profile, enum metric metric,
                        const struct rows *functions, FILE *out)
{
    if (!functions->rank_count || !functions->count)
        return;
    const struct rank_spread *spread = &functions->items[0].self_by_rank;
    terminal_print_line(
        out, STYLE_PLAIN,
        "  Over %zu ranks: min %s, mean %s, max %s in %s, on rank %d; see --by function",
        functions->rank_count, metric_readable(metric, spread->min).text,
        metric_readable(metric, spread->mean).text, metric_readable(metric, spread->max).text,
        symbols_short_name(profile->symbols, functions->items[0].function), spread->max_rank);
}

/* In a build or a script, the programs often say more than the functions. */
static void print_programs(const struct profile *profile, const struct section *section, FILE *out)
{
    if (process_counts(profile).processes < 2)
        return;
    struct rows programs;
    rows_init(profile, section->metric,
              &(struct rows_options){.by = BY_PROGRAM, .min_percent = least_percent}, &programs);
    size_t count = 0;
    for (size_t i = 0; i < programs.count; i++)
        count += !programs.items[i].is_label;
    if (count > 1) {
        terminal_print_line(out, STYLE_BOLD,
                            "The same by program; `profinj processes` has each command");
        print_rows(profile, section, &programs, BY_PROGRAM, out);
    }
    rows_deinit(&programs);
}

/*
 * First the user's lines, each with the library code that it calls. Then the functions where the
 * cost falls: always for time, and otherwise if those lines explain too little.
 */
static void print_section(const struct profile *profile, const struct section *section,
                          const bool *wrappers, FILE *out)
{
    enum metric metric = section->metric;
    struct rows functions, lines;
    struct rows_options options = {.min_percent = least_percent,
                                   .skipped = metric_table[metric].is_allocation ? wrappers : NULL};
    rows_init(profile, metric, &options, &functions);
    options.by = BY_LINE;
    options.user_code = true;
    options.skipped = wrappers;
    rows_init(profile, metric, &options, &lines);
    bool shows_functions =
        keep_own_lines(&lines) < 0.5 || metric == METRIC_CPU || metric == METRIC_WALL;

    fputc('\n', out);
    metric_print_heading(profile, metric, lines.count ? "line of your code" : "function", out);
    if (lines.count)
        print_rows(profile, section, &lines, BY_LINE, out);
    if (lines.count && shows_functions)
        terminal_print_line(out, STYLE_BOLD, "The same by function, libraries included");
    if (shows_functions)
        print_rows(profile, section, &functions, BY_FUNCTION, out);
    row_print_idle_note(profile, metric, "  ", out);
    if (metric == profile->metric) {
        print_ranks(profile, metric, &functions, out);
        print_programs(profile, section, out);
    }
    rows_deinit(&functions);
    rows_deinit(&lines);
}

static void print_calls(const struct profile *profile, FILE *out)
{
    struct rows rows;
    rows_init(profile, profile->metric, &(struct rows_options){.sort_by_total = true}, &rows);
    AUTO_TABLE struct table table = {.indent = 2};
    table_add_column(&table, NULL, "Calls", COLUMN_COUNT);
    table_add_column(&table, NULL, "Per call", COLUMN_REAL);
    table_add_column(&table, NULL, "Function", COLUMN_TEXT);
    for (size_t i = 0; i < rows.count && table_row_count(&table) < CALL_ROWS; i++) {
        const struct row *row = &rows.items[i];
        if (!row->has_calls)
            continue;
        table_add_number(&table, (double)row->calls);
        table_add_text(&table, metric_readable(profile->metric, row_per_call(row)).text);
        table_add_text(&table, symbols_short_name(profile->symbols, row->function));
    }
    fputc('\n', out);
    table_print_text(&table, out);
    rows_deinit(&rows);
}

static void print_findings(const struct profile *profile, FILE *out)
{
    struct findings findings;
    findings_init(profile, &findings);
    if (findings.count) {
        fputc('\n', out);
        terminal_print_line(out, STYLE_BOLD,
                            "Findings: %zu; `profinj diagnose` has the evidence and what to change",
                            findings.count);
    }
    for (size_t i = 0; i < findings.count && i < FINDINGS; i++) {
        AUTO_FREE char *title = finding_title(profile, &findings.items[i]);
        terminal_print_line(out, STYLE_PLAIN, "  %s: %s", finding_kind_name(&findings.items[i]),
                            title);
    }
    findings_deinit(&findings);
}

static bool is_beside_warnings(FILE *out)
{
    struct stat ours, errors;
    return isatty(fileno(out)) ||
           (fstat(fileno(out), &ours) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
            ours.st_dev == errors.st_dev && ours.st_ino == errors.st_ino);
}

/* The warnings go to stderr, so an overview that is saved to a file must at least mention them. */
static void print_warning_count(const struct warnings *warnings, FILE *out)
{
    if (warnings->count && !is_beside_warnings(out))
        terminal_print_line(out, STYLE_PLAIN,
                            "Read with care: %zu warning%s about this run went to standard error",
                            warnings->count, warnings->count == 1 ? "" : "s");
}

void overview_print(const struct profile *profile, const bool *wrappers, FILE *out)
{
    print_totals(profile, out);
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        if (profile->series[sections[i].metric].total.value >= sections[i].least)
            print_section(profile, &sections[i], wrappers, out);
    }
    if (profile->call_count)
        print_calls(profile, out);
    print_findings(profile, out);
    fputc('\n', out);
    terminal_print_line(
        out, STYLE_DIM,
        "More: profinj tree, annotate, memory, diagnose, info, or report --by line");
    print_warning_count(&profile->warnings, out);
}
