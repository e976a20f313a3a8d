#include "analyzer/views/report/metric_text.h"

#include <math.h>
#include <string.h>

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

struct readable metric_readable_error(enum metric metric, double value, double error)
{
    return error < 2 * value ? readable_share(error / value) : metric_readable(metric, error);
}

struct readable metric_readable_total(const struct profile *profile, enum metric metric)
{
    double value = profile->series[metric].total.value, error = metric_total_error(profile, metric);
    struct readable result = metric_readable(metric, value);
    size_t length = strlen(result.text);
    if (error > value / 2000)
        snprintf(result.text + length, sizeof(result.text) - length, " %s%.10s",
                 terminal_plus_minus(), metric_readable_error(metric, value, error).text);
    return result;
}

void table_add_share_error(struct table *table, struct weight part, struct weight whole)
{
    double error = weight_share_error(part, whole);
    if (error > 0)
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

void metric_print_heading(const struct profile *profile, enum metric metric, const char *grouping,
                          FILE *out)
{
    uint64_t samples = profile->series[metric].total.samples;
    terminal_print_line(out, STYLE_BOLD, "%s: %s in %s sample%s, by %s", metric_table[metric].title,
                        metric_readable_total(profile, metric).text,
                        readable_count((double)samples).text, samples == 1 ? "" : "s", grouping);
}
