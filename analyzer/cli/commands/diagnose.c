#include "analyzer/analyses/diagnose/diagnose.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/findings/finding_json.h"
#include "analyzer/views/findings/finding_text.h"
#include "analyzer/views/render/messages.h"

enum {
    TEXT_FINDINGS = 10,
    ENOUGH_SAMPLES = 50,
    INDENT = 3,
};

/* Says which kinds could not be looked for, so that silence is not taken for health. */
static void print_blind_spots(const struct profile *profile)
{
    static const struct {
        enum metric metric;
        const char *mode;
        const char *kinds;
    } needs[] = {
        {METRIC_CPU, "cpu", "stride, pointer-chase, refault, churn and kernel"},
        {METRIC_PEAK, "heap", "refault, churn, growth and untouched"},
        {METRIC_FAULTS, "faults", "refault"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(needs); i++)
        if (!(profile->recorded & METRIC_BIT(needs[i].metric)))
            terminal_print_line(stdout, STYLE_PLAIN,
                                "Not checked, since PROFINJ_MODE lacked %s: %s.", needs[i].mode,
                                needs[i].kinds);
}

static void print_checked(const struct profile *profile)
{
    const uint32_t cpu = METRIC_BIT(METRIC_CPU), heap = METRIC_BIT(METRIC_PEAK);
    const struct {
        uint32_t metrics;
        const char *problems;
    } checks[] = {
        {cpu, "loops with long strides, pointer chasing, and time in system calls"},
        {cpu, "uneven work among OpenMP threads or MPI ranks"},
        {cpu | heap, "allocator churn"},
        {cpu | heap | METRIC_BIT(METRIC_FAULTS), "buffers that are faulted in again and again"},
        {heap, "memory that keeps growing or is never used"},
        {METRIC_BIT(METRIC_LOCK_WAIT), "contended locks"},
        {0, "time spent blocked"},
    };
    terminal_print_line(stdout, STYLE_PLAIN, "Checked for:");
    for (size_t i = 0; i < ARRAY_LENGTH(checks); i++)
        if ((profile->recorded & checks[i].metrics) == checks[i].metrics)
            terminal_print_line(stdout, STYLE_PLAIN, "  %s", checks[i].problems);
}

static void print_left_out(const struct findings *findings)
{
    if (findings->has_built_data)
        terminal_print_line(stdout, STYLE_DIM,
                            "Memory grew throughout, as in a program that builds data and ends; "
                            "`profinj memory` shows where.");
    if (findings->installed_count)
        terminal_print_line(
            stdout, STYLE_DIM,
            "Left out: %zu finding%s inside installed programs, libraries or runtimes.",
            findings->installed_count, findings->installed_count == 1 ? "" : "s");
}

static void print_paragraph(const char *text)
{
    printf("%*s", INDENT, "");
    text_print_wrapped(stdout, text, INDENT, terminal_prose_width(stdout));
}

static void print_text(const struct profile *profile, const struct findings *findings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &findings->items[i];
        AUTO_FREE char *title = finding_title(profile, finding);
        AUTO_FREE char *description = finding_description(profile, finding);
        if (i > 0)
            putchar('\n');
        terminal_print_line(stdout, STYLE_BOLD, "%zu. %s  (%s)", i + 1, title,
                            finding_kind_name(finding));
        print_paragraph(description);
        print_paragraph(finding_advice(finding));
    }
    struct weight cpu = profile->series[METRIC_CPU].total;
    if (findings->count == 0 && cpu.samples >= ENOUGH_SAMPLES)
        terminal_print_line(
            stdout, STYLE_PLAIN,
            "Nothing stands out in %s of CPU time (%s samples). `profinj report` shows where it "
            "went.",
            readable_ns(cpu.value).text, readable_count((double)cpu.samples).text);
    else if (findings->count == 0)
        terminal_print_line(
            stdout, STYLE_PLAIN,
            "Nothing stands out, but there are too few CPU samples to rule much out.");
    else if (count < findings->count)
        terminal_print_line(stdout, STYLE_DIM, "%zu more; --top 0 shows all",
                            findings->count - count);
    if (findings->count == 0)
        print_checked(profile);
    print_left_out(findings);
    print_blind_spots(profile);
}

static void print_csv(const struct profile *profile, const struct findings *findings, size_t count)
{
    AUTO_TABLE struct table table = {0};
    table_add_column(&table, "kind", NULL, COLUMN_LABEL);
    table_add_column(&table, "file", NULL, COLUMN_PATH);
    table_add_column(&table, "line", NULL, COLUMN_ID);
    table_add_column(&table, "function", NULL, COLUMN_TEXT);
    table_add_column(&table, "share", NULL, COLUMN_SHARE);
    table_add_column(&table, "share_of", NULL, COLUMN_LABEL);
    table_add_column(&table, "text", NULL, COLUMN_PROSE);
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &findings->items[i];
        const struct frame *frame = finding->frame;
        AUTO_FREE char *description = finding_description(profile, finding);
        table_add_text(&table, finding_kind_name(finding));
        table_add_text(&table, frame ? frame->file : NULL);
        table_add_number(&table, frame && frame->line ? (double)frame->line : NAN);
        table_add_text(&table, frame ? frame->function->name : NULL);
        table_add_number(&table, finding->share);
        table_add_text(&table, finding_share_of(finding));
        table_add_textf(&table, "%s %s", description, finding_advice(finding));
    }
    table_print_csv(&table, stdout);
}

static void print_json(const struct profile *profile, const struct findings *findings, size_t count)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "findings");
    for (size_t i = 0; i < count; i++)
        finding_write_json(profile, &findings->items[i], &json);
    json_end_array(&json);
    warnings_write_json(&profile->warnings, &json);
    json_end_object(&json);
}

static int run_diagnose(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    diagnose_prepare(&query);
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;

    struct findings findings;
    findings_init(profile, &findings);
    size_t limit = arguments_row_limit(arguments, TEXT_FINDINGS);
    findings_trim(&findings, arguments->min_percent / 100);
    size_t count = limit < findings.count ? limit : findings.count;
    if (arguments->format == FORMAT_JSON)
        print_json(profile, &findings, count);
    else if (arguments->format == FORMAT_CSV)
        print_csv(profile, &findings, count);
    else
        print_text(profile, &findings, count);
    warnings_print(&profile->warnings);
    findings_deinit(&findings);
    return STATUS_OK;
}

const struct command command_diagnose = {
    .name = "diagnose",
    .operands = "[PATH...]",
    .summary = "Say what is wrong, on which line, with the evidence",
    .description = "Looks for long strides, pointer chasing, buffers that are faulted in again and "
                   "again, allocator churn, growth, untouched memory, system calls, uneven "
                   "parallel work and waiting. It needs no hardware counters. The costliest "
                   "finding comes first.",
    .groups = OPTIONS_PROFILE | OPTIONS_FORMAT | OPTIONS_TRIM | OPTIONS_OUTPUT,
    .run = run_diagnose,
};
