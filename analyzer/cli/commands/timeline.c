/* profinj timeline: CPU, heap, resident memory and faults over time. */
#include "analyzer/analyses/memory/timeline.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/render/plot.h"

enum {
    DATA_POINTS = 200,
    DEFAULT_WIDTH = 100,
    MAX_WIDTH = 160,
    MIN_PLOT_WIDTH = 10,
};

static uint64_t max_points;

static const struct option_spec options[] = {
    {"points", "N", "Cut the time into at most N steps", OPTION_COUNT, .target = &max_points},
    {0},
};

static const struct column series_columns[TIMELINE_SERIES_COUNT] = {
    [TIMELINE_CPU] = {"cpu_ns", "CPU", .type = COLUMN_NS},
    [TIMELINE_KERNEL] = {"kernel_ns", NULL, .type = COLUMN_NS},
    [TIMELINE_FAULTS] = {"faults", "Page faults", .type = COLUMN_COUNT},
    [TIMELINE_MAJOR_FAULTS] = {"major_faults", NULL, .type = COLUMN_COUNT},
    [TIMELINE_ALLOCATED] = {"alloc", NULL, .type = COLUMN_BYTES},
    [TIMELINE_HEAP] = {"heap", "Heap", .type = COLUMN_BYTES},
    [TIMELINE_MAPPED] = {"mapped", "Mapped", COLUMN_BYTES, .optional = true},
    [TIMELINE_RESIDENT] = {"resident", "Resident memory", .type = COLUMN_BYTES},
};

static const enum timeline_series plotted[] = {TIMELINE_CPU, TIMELINE_HEAP, TIMELINE_MAPPED,
                                               TIMELINE_RESIDENT, TIMELINE_FAULTS};

static uint64_t end_of(const struct timeline *timeline)
{
    return timeline->points[timeline->count - 1].end_ns;
}

/* A step's value as it is plotted: CPU time as CPUs in use, and faults by the second. */
static double plotted_value(const struct timeline *timeline, enum timeline_series series, size_t at)
{
    double value = timeline->points[at].values[series], step_ns = (double)timeline->step_ns;
    if (series == TIMELINE_CPU)
        return value / step_ns;
    return series == TIMELINE_FAULTS ? value * 1e9 / step_ns : value;
}

static void print_title(const struct timeline *timeline, enum timeline_series series)
{
    const struct column *column = &series_columns[series];
    double sum = 0;
    for (size_t i = 0; i < timeline->count; i++)
        sum += fmax(timeline->points[i].values[series], 0);
    if (column->type == COLUMN_BYTES)
        terminal_print_line(
            stdout, STYLE_BOLD, "%s: %s in the last step", column->title,
            readable_bytes(timeline->points[timeline->count - 1].values[series]).text);
    else
        terminal_print_line(stdout, STYLE_BOLD, "%s %s: %s in all", column->title,
                            series == TIMELINE_CPU ? "cores in use" : "a second",
                            readable_as(column->type, sum).text);
}

static void print_plot(const struct timeline *timeline, enum timeline_series series, size_t width)
{
    AUTO_FREE double *values = xcalloc(timeline->count, sizeof(*values));
    double top = 0;
    for (size_t i = 0; i < timeline->count; i++) {
        values[i] = plotted_value(timeline, series, i);
        top = fmax(top, values[i]);
    }
    if (isnan(values[0]) || (top == 0 && series_columns[series].optional))
        return;
    print_title(timeline, series);
    enum column_type type = series == TIMELINE_CPU ? COLUMN_REAL : series_columns[series].type;
    struct plot plot = {values, timeline->count, top, type, width};
    plot_print(&plot, stdout);
    plot_print_axis(&plot, timeline->points[0].start_ns, end_of(timeline), stdout);
    putchar('\n');
}

static void print_text(const struct timeline *timeline, size_t width)
{
    if (!timeline->count) {
        terminal_print_line(stdout, STYLE_PLAIN, "Nothing was recorded in this window.");
        return;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(plotted); i++)
        print_plot(timeline, plotted[i], width);
    terminal_print_line(stdout, STYLE_DIM,
                        "One step is %s. profinj memory --from T --to T shows what grew.",
                        readable_ns((double)timeline->step_ns).text);
}

static void print_table(const struct arguments *arguments, const struct profile *profile,
                        const struct timeline *timeline)
{
    AUTO_TABLE struct table table = {0};
    table_add_column(&table, "start_ns", NULL, COLUMN_NS);
    table_add_column(&table, "end_ns", NULL, COLUMN_NS);
    for (size_t i = 0; i < TIMELINE_SERIES_COUNT; i++)
        table_add_column(&table, series_columns[i].key, NULL, series_columns[i].type);
    for (size_t at = 0; at < timeline->count; at++) {
        table_add_number(&table, (double)timeline->points[at].start_ns);
        table_add_number(&table, (double)timeline->points[at].end_ns);
        for (size_t i = 0; i < TIMELINE_SERIES_COUNT; i++)
            table_add_number(&table, timeline->points[at].values[i]);
    }
    command_print_table(arguments, &table, &profile->warnings);
}

static size_t plot_width(void)
{
    size_t width = terminal_width(stdout);
    width = width == SIZE_MAX ? DEFAULT_WIDTH : width < MAX_WIDTH ? width : MAX_WIDTH;
    return width > PLOT_MARGIN + MIN_PLOT_WIDTH ? width - PLOT_MARGIN : MIN_PLOT_WIDTH;
}

static int run_timeline(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    query.metrics = 0;
    query_add_observer(&query, &timeline_observer);
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;

    struct timeline timeline;
    if (arguments->format == FORMAT_TEXT) {
        size_t width = plot_width();
        timeline_init(profile, max_points && max_points < width ? max_points : width, &timeline);
        print_text(&timeline, width);
        warnings_print(&profile->warnings);
    } else {
        timeline_init(profile, max_points ? max_points : DATA_POINTS, &timeline);
        print_table(arguments, profile, &timeline);
    }
    timeline_deinit(&timeline);
    return STATUS_OK;
}

const struct command command_timeline = {
    .name = "timeline",
    .operands = "[PATH...]",
    .summary = "Plot CPU, heap, resident memory and page faults over time",
    .description = "Processes are added up, and pages that they share since a fork count once. "
                   "Heap, mapped and resident bytes are the most at any time "
                   "in a step. JSON and CSV have one row for each step.",
    .groups = OPTIONS_PROFILE | OPTIONS_FORMAT | OPTIONS_OUTPUT,
    .options = options,
    .run = run_timeline,
};
