#include "analyzer/views/report/metric_text.h"

#include <math.h>
#include <string.h>

#include "analyzer/analyses/measure/figures.h"
#include "analyzer/analyses/measure/process_tree.h"
#include "analyzer/base/alloc.h"

enum column_type unit_column_type(enum metric_unit unit)
{
    return unit == METRIC_UNIT_NS      ? COLUMN_NS
           : unit == METRIC_UNIT_BYTES ? COLUMN_BYTES
                                       : COLUMN_COUNT;
}

enum column_type metric_column_type(enum metric metric)
{
    return unit_column_type(metric_table[metric].unit);
}

struct readable metric_readable(enum metric metric, double value)
{
    return readable_as(metric_column_type(metric), value);
}

double metric_total_error(const struct profile *profile, enum metric metric)
{
    const struct filter *filter = &profile->query.filter;
    bool is_counted = metric_table[metric].unit == METRIC_UNIT_NS ||
                      metric_table[metric].modes & DUMP_MODE_FAULTS;
    bool is_part = filter->focus.count || filter->ignore.count || filter->regions.count;
    struct weight total = profile->series[metric].total;
    double bias = weight_is_biased(total) ? total.biased : 0;
    return is_counted && !is_part ? 0 : weight_error(total) + bias;
}

struct readable readable_error(double value, double error)
{
    struct readable result = {"too few samples"};
    if (error < value)
        snprintf(result.text, sizeof(result.text), "%s%.10s", terminal_plus_minus(),
                 readable_share(error / value).text);
    return result;
}

struct readable metric_readable_total(const struct profile *profile, enum metric metric)
{
    struct weight total = profile->series[metric].total;
    double error = metric_total_error(profile, metric);
    struct readable result = metric_readable(metric, total.value);
    size_t length = strlen(result.text), room = sizeof(result.text) - length;
    if (error >= total.value && error > 0)
        snprintf(result.text + length, room,
                 weight_is_biased(total) ? " (biased)" : " (too few samples)");
    else if (error > total.value / 2000)
        snprintf(result.text + length, room, " %.12s", readable_error(total.value, error).text);
    return result;
}

char *allocation_total_text(const struct profile *profile, const char *noun)
{
    double blocks = profile->series[METRIC_ALLOCS].total.value, bytes;
    struct readable size = metric_readable_total(profile, METRIC_ALLOC);
    struct readable count = metric_readable_total(profile, METRIC_ALLOCS);
    if (figures_counted_allocations(profile, &blocks, &bytes)) {
        size = readable_bytes(bytes);
        count = readable_count(blocks);
    }
    return xasprintf("%s in %s %s%s", size.text, count.text, noun, blocks == 1 ? "" : "s");
}

struct readable process_sum_label(const struct profile *profile)
{
    struct readable label = {""};
    if (profile->totals.process_count > 1)
        snprintf(label.text, sizeof(label.text), ", summed over the %s",
                 process_counts(profile).processes > 1 ? "processes" : "programs it ran");
    return label;
}

void table_add_share_error(struct table *table, struct weight part, struct weight whole)
{
    /* The bound on the bias can be most of the total, which as a number would only puzzle. */
    const double widest_useful = 0.25;
    double error = weight_share_error(part, whole);
    if (error > widest_useful && weight_is_biased(whole))
        table_add_text(table, "biased")->style = STYLE_DIM;
    else if (error > 2 * widest_useful ||
             (error > widest_useful && error * whole.value > part.value))
        table_add_text(table, "too few samples")->style = STYLE_DIM;
    else if (error > 0)
        table_add_textf(table, "%s%s", terminal_plus_minus(), readable_share(error).text)->style =
            STYLE_DIM;
    else
        table_add_text(table, "");
}

void metric_write_json(const struct profile *profile, enum metric metric, struct json *json)
{
    struct weight total = profile->series[metric].total;
    json_string(json, "metric", metric_table[metric].name);
    json_string(json, "unit", metric_unit_name(metric_table[metric].unit));
    json_number(json, "total", rint(total.value));
    json_number(json, "samples", (double)total.samples);
    json_number(json, "error", rint(metric_total_error(profile, metric)));
}

/* The rows add up to the estimate, so the true total goes beside it and not in its place. */
static char *heading_note(const struct profile *profile, enum metric metric)
{
    double blocks, bytes;
    if ((metric == METRIC_ALLOC || metric == METRIC_ALLOCS) &&
        figures_counted_allocations(profile, &blocks, &bytes) &&
        metric_total_error(profile, metric) > 0)
        return xasprintf(" (exact total %s)",
                         metric_readable(metric, metric == METRIC_ALLOC ? bytes : blocks).text);
    return xstrdup(metric == METRIC_PEAK ? process_sum_label(profile).text : "");
}

void metric_print_heading(const struct profile *profile, enum metric metric, const char *grouping,
                          FILE *out)
{
    uint64_t samples = profile->series[metric].total.samples;
    AUTO_FREE char *note = heading_note(profile, metric);
    terminal_print_line(out, STYLE_BOLD, "%s: %s in %s sample%s%s, by %s",
                        metric_table[metric].title, metric_readable_total(profile, metric).text,
                        readable_count((double)samples).text, samples == 1 ? "" : "s", note,
                        grouping);
}
