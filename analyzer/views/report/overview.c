#include "analyzer/views/report/overview.h"

#include <math.h>
#include <unistd.h>

#include "analyzer/analyses/diagnose/diagnose.h"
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
    {METRIC_CPU, 5, 1},
    {METRIC_WALL, 5, 1},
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
    query->detail = DETAIL_RANKS;
    diagnose_prepare(query);
}

/* An exec begins a new dump, but the process and its thread go on. */
static size_t count_execs(const struct profile *profile)
{
    size_t count = 0;
    for (const struct profile_process *process = profile_first_process(profile) + 1;
         process < profile->processes + profile->process_count; process++)
        count += process->is_selected && process->dump->header.image > 0;
    return count;
}

static void print_time(const struct profile *profile, FILE *out)
{
    const struct profile_totals *totals = &profile->totals;
    size_t execs = count_execs(profile), processes = totals->process_count - execs;
    size_t threads = totals->thread_count > execs ? totals->thread_count - execs : 0;
    double elapsed = (double)totals->elapsed_ns;
    terminal_print_line(out, STYLE_PLAIN,
                        "Time    %s elapsed, %s user, %s kernel; %zu thread%s in %zu process%s",
                        readable_ns(elapsed).text, readable_ns((double)totals->usage.user_ns).text,
                        readable_ns((double)totals->usage.kernel_ns).text, threads,
                        threads == 1 ? "" : "s", processes, processes == 1 ? "" : "es");
    struct coverage coverage = profile_coverage(profile);
    if (coverage.runnable > elapsed / 4)
        terminal_print_line(out, STYLE_PLAIN,
                            "Load    %s of waiting for a CPU: the machine was busy",
                            readable_ns(coverage.runnable).text);
    if (coverage.paused > 0)
        terminal_print_line(out, STYLE_PLAIN,
                            "Paused  for %s, which the heap figures and the sections leave out",
                            readable_ns(coverage.paused).text);
}

static void print_heap(const struct profile *profile, FILE *out)
{
    uint64_t period = profile_first_process(profile)->dump->header.heap_period;
    struct heap_caveats caveats = heap_caveats(profile);
    if (caveats.unseen_in)
        terminal_print_line(out, STYLE_PLAIN,
                            "Heap    peak %s from malloc; %s is elsewhere, see `profinj memory`",
                            metric_readable_total(profile, METRIC_PEAK).text,
                            readable_bytes(caveats.unseen_bytes).text);
    else if (period && profile->series[METRIC_ALLOC].count == 0)
        terminal_print_line(out, STYLE_PLAIN,
                            "Heap    no samples, at one for each %s; PROFINJ_HEAP=exact counts all",
                            readable_bytes((double)period).text);
    else
        terminal_print_line(out, STYLE_PLAIN, "Heap    %s in %s allocations; peak %s",
                            metric_readable_total(profile, METRIC_ALLOC).text,
                            metric_readable_total(profile, METRIC_ALLOCS).text,
                            metric_readable_total(profile, METRIC_PEAK).text);
}

static void print_totals(const struct profile *profile, FILE *out)
{
    const struct profile_totals *totals = &profile->totals;
    const struct usage *usage = &totals->usage;
    terminal_print_title(out, profile_first_process(profile)->command);
    print_time(profile, out);
    if (profile->gathered & METRIC_BIT(METRIC_ALLOC))
        print_heap(profile, out);
    terminal_print_line(
        out, STYLE_PLAIN, "Memory  %s page faults, %s of them major; peak resident %s",
        readable_count((double)usage_faults(usage)).text,
        readable_count((double)usage->major_faults).text,
        totals->peak_resident ? readable_bytes((double)totals->peak_resident).text : "unknown");
}

static const struct row *row_at(const struct rows *rows, size_t index)
{
    return index < rows->count ? &rows->items[index] : NULL;
}

static void add_blanks(struct table *table, size_t count)
{
    while (count-- > 0)
        table_add_text(table, "");
}

static void add_function(struct table *table, const struct profile *profile, enum metric metric,
                         const struct row *row)
{
    struct weight whole = profile->series[metric].total;
    if (!row) {
        add_blanks(table, 5);
        return;
    }
    table_add_number(table, row->self.value / whole.value);
    table_add_share_error(table, row->self, whole);
    table_add_textf(table, "%9s", metric_readable(metric, row->self.value).text);
    table_add_text(table, symbols_short_name(profile->symbols, row->function));
    table_add_text(table, row->idle > row->self.value / 2      ? "[idle]"
                          : row->waiting > row->self.value / 2 ? row->state
                                                               : NULL);
}

static void add_line(struct table *table, const struct profile *profile, struct weight whole,
                     const struct row *row)
{
    if (!row) {
        add_blanks(table, 4);
        return;
    }
    AUTO_FREE char *place = row_place(row);
    table_add_text(table, terminal_has_unicode() ? "│" : "|")->style = STYLE_DIM;
    table_add_number(table, row->self.value / whole.value);
    table_add_text(table, place)->style = STYLE_CYAN;
    table_add_text(table, symbols_short_name(profile->symbols, row->function));
}

static void add_section_columns(struct table *table)
{
    table_add_column(table, NULL, "Share", COLUMN_SHARE)->heat = true;
    table_add_column(table, NULL, "Error", COLUMN_SHARE)->optional = true;
    table_add_column(table, NULL, "Self", COLUMN_REAL)->spare = true;
    table_add_column(table, NULL, "Function", COLUMN_TEXT);
    table_add_column(table, NULL, "State", COLUMN_PROSE)->optional = true;
    table_add_column(table, NULL, "", COLUMN_LABEL);
    table_add_column(table, NULL, "Share", COLUMN_SHARE)->heat = true;
    table_add_column(table, NULL, "Line", COLUMN_PATH);
    table_add_column(table, NULL, "In", COLUMN_TEXT)->optional = true;
}

/* A JIT compiler's lower tiers give only a file. */
static bool has_place(const struct row *row)
{
    return row->line || (row->file && row->module->is_generated);
}

/* Lines of system code are kept only if the user's code has none. */
static void keep_known_lines(struct rows *rows)
{
    bool has_own = false;
    for (size_t i = 0; i < rows->count; i++)
        has_own |= has_place(&rows->items[i]) && !rows->items[i].is_system;
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (has_place(&rows->items[i]) && !(has_own && rows->items[i].is_system))
            rows->items[kept++] = rows->items[i];
    }
    rows->count = kept;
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

/* On the left the functions where the cost falls, and on the right the user's lines behind it. */
static void print_section(const struct profile *profile, const struct section *section, FILE *out)
{
    struct rows functions, lines;
    struct rows_options options = {.min_percent = least_percent};
    rows_init(profile, section->metric, &options, &functions);
    options.by = BY_LINE;
    options.user_code = true;
    rows_init(profile, section->metric, &options, &lines);
    keep_known_lines(&lines);

    AUTO_TABLE struct table table = {.headless = true, .indent = 2};
    add_section_columns(&table);
    for (size_t i = 0; i < section->rows && (i < functions.count || i < lines.count); i++) {
        add_function(&table, profile, section->metric, row_at(&functions, i));
        add_line(&table, profile, lines.total, row_at(&lines, i));
    }
    fputc('\n', out);
    metric_print_heading(profile, section->metric,
                         lines.count ? "function and by line" : "function", out);
    table_print_text(&table, out);
    row_print_idle_note(profile, section->metric, "  ", out);
    if (section->metric == profile->metric)
        print_ranks(profile, section->metric, &functions, out);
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

/* The warnings go to stderr, so an overview that is saved to a file must at least name them. */
static void print_warning_codes(const struct warnings *warnings, FILE *out)
{
    if (warnings->count == 0 || isatty(fileno(out)))
        return;
    fputs("Read with care:", out);
    for (size_t i = 0; i < warnings->count; i++) {
        if (i == 0 || warnings->items[i].code != warnings->items[i - 1].code)
            fprintf(out, "%s %s", i ? "," : "", warnings->items[i].code);
    }
    fputc('\n', out);
}

void overview_print(const struct profile *profile, FILE *out)
{
    print_totals(profile, out);
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        if (profile->series[sections[i].metric].total.value >= sections[i].least)
            print_section(profile, &sections[i], out);
    }
    if (profile->call_count)
        print_calls(profile, out);
    print_findings(profile, out);
    fputc('\n', out);
    terminal_print_line(out, STYLE_DIM,
                        "More: profinj report --by line, tree, annotate, memory, diagnose, info");
    print_warning_codes(&profile->warnings, out);
}
