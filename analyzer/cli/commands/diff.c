/* profinj diff: what changed between two runs, and whether by more than chance. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/compare/comparison_table.h"
#include "analyzer/views/compare/gate.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/render/messages.h"

enum {
    TEXT_ROWS = 20
};

/* Flame graphs, after the values of enum format. */
enum {
    FORMAT_SVG = FORMAT_CSV + 1,
    FORMAT_HTML,
};

static double fail_above = NOT_GIVEN;
static int format = NOT_GIVEN;

static const char *format_choice(size_t index)
{
    static const char *const names[] = {
        [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", [FORMAT_CSV] = "csv",
        [FORMAT_SVG] = "svg",   [FORMAT_HTML] = "html", NULL};
    return names[index];
}

/* `-o change.html` needs no --format. */
static int implied_format(const char *path)
{
    const struct export_format *implied = path ? export_format_of_path(path) : NULL;
    for (int i = FORMAT_SVG; implied && format_choice(i); i++) {
        if (strcmp(format_choice(i), implied->name) == 0)
            return i;
    }
    return FORMAT_TEXT;
}

/* The second run must have the metric that was chosen for the first. */
static int load_side(const struct arguments *arguments, struct query query, enum side side,
                     struct profile **profiles)
{
    query.paths += side;
    query.path_count = 1;
    query.metrics |= METRIC_BIT(METRIC_PEAK);
    query.detail = arguments->by == BY_THREAD ? DETAIL_THREADS : DETAIL_PROCESSES;
    if (side == AFTER) {
        query.metrics &= ~QUERY_DEFAULT_METRIC;
        query.required = METRIC_BIT(profiles[BEFORE]->metric);
    }
    return command_load(arguments, &query, &profiles[side]);
}

static void gather_warnings(const struct comparison *comparison, struct warnings *warnings)
{
    struct profile *const *profiles = comparison->profiles;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const struct warnings *own = &profiles[side]->warnings;
        const struct warnings *other = &profiles[side == BEFORE ? AFTER : BEFORE]->warnings;
        const char *label = side == BEFORE ? "before" : "after";
        for (size_t i = 0; i < own->count; i++)
            warnings_add(warnings, own->items[i].code, "%s: %s",
                         warnings_contain(other, own->items[i].text) ? "both runs" : label,
                         own->items[i].text);
    }
    if (profiles[BEFORE]->start_realtime_ns == profiles[AFTER]->start_realtime_ns)
        warnings_add(warnings, "same-run",
                     "both paths lead to the run %s; name two runs inside the directory",
                     profiles[AFTER]->run_directory);
}

static void print_json(const struct comparison *comparison, const struct warnings *warnings,
                       enum gate_verdict verdict)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    comparison_write_json(comparison, &json);
    json_bool(&json, "failed", verdict == GATE_FAILED);
    json_bool(&json, "refused", verdict == GATE_REFUSED);
    warnings_write_json(warnings, &json);
    json_end_object(&json);
}

static int report_comparison(const struct comparison *comparison)
{
    __attribute__((cleanup(warnings_deinit))) struct warnings warnings = {0};
    gather_warnings(comparison, &warnings);
    gate_warn_if_busy(comparison, &warnings);
    enum gate_verdict verdict =
        fail_above < 0 ? GATE_PASSED : gate_judge(comparison, fail_above, &warnings);
    if (format == FORMAT_JSON)
        print_json(comparison, &warnings, verdict);
    else if (format == FORMAT_CSV)
        comparison_print_csv(comparison);
    else if (format == FORMAT_SVG)
        svg_write_comparison(comparison, &warnings, stdout);
    else if (format == FORMAT_HTML)
        html_write_comparison(comparison, &warnings, stdout);
    else
        comparison_print_text(comparison);
    warnings_print(&warnings);
    if (verdict == GATE_REFUSED) {
        message_print("--fail-above cannot judge these runs; record them again");
        return STATUS_BAD_INPUT;
    }
    if (verdict == GATE_FAILED)
        message_print("%s grew by more than the limit of %g%% (%s)",
                      metric_table[comparison->metric].name, fail_above,
                      change_readable_ratio(&comparison->overall).text);
    return verdict == GATE_FAILED ? STATUS_LIMIT_PASSED : STATUS_OK;
}

static int run_diff(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    if (query.path_count != SIDE_COUNT)
        return usage_error(arguments, "diff needs two runs, BEFORE and AFTER, and got %zu",
                           query.path_count);
    if (format == NOT_GIVEN)
        format = implied_format(arguments->output);
    if (format >= FORMAT_SVG && arguments->by != NOT_GIVEN && arguments->by != BY_FUNCTION)
        return usage_error(arguments, "a flame graph is by function; leave out --by");
    arguments->format = format < FORMAT_SVG ? format : FORMAT_JSON; /* which keeps every row */
    struct profile *profiles[SIDE_COUNT] = {0};
    int status = load_side(arguments, query, BEFORE, profiles);
    if (status == STATUS_OK)
        status = load_side(arguments, query, AFTER, profiles);
    if (status == STATUS_OK) {
        struct rows_options options = arguments_rows_options(arguments, TEXT_ROWS);
        struct comparison comparison;
        comparison_init(&comparison, profiles[BEFORE], profiles[AFTER], profiles[AFTER]->metric,
                        &options);
        status = report_comparison(&comparison);
        comparison_deinit(&comparison);
    }
    profile_destroy_indirect(&profiles[BEFORE]);
    profile_destroy_indirect(&profiles[AFTER]);
    return status;
}

const struct command command_diff = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "Show what changed between two runs, and whether by more than chance",
    .description = "The totals come first, and then the rows that changed most, matched by name "
                   "across a rebuild. '~' marks a change that is within its error. Runs of "
                   "`record --repeat` are compared by their means.",
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_BY | OPTIONS_FORMAT | OPTIONS_TRIM |
              OPTIONS_SORT | OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"format", "FORMAT", "How to print; svg and html are flame graphs (default: text)",
             OPTION_CHOICE, &format, .letter = 'f', .choice = format_choice},
            {"fail-above", "PERCENT",
             "End with status 3 if the metric's total grew by more than this and than its error",
             OPTION_PERCENT, .target = &fail_above},
            {0},
        },
    .run = run_diff,
};
