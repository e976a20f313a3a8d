#include "analyzer/views/calls/function_summary.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/report/row_table.h"

static char *describe_part(struct weight part, const struct profile *profile)
{
    struct weight whole = profile->series[profile->metric].total;
    double error = weight_share_error(part, whole);
    struct readable value = metric_readable(profile->metric, part.value);
    struct readable share = readable_share(part.value / whole.value);
    if (error == 0)
        return xasprintf("%s (%s)", value.text, share.text);
    return xasprintf("%s (%s %s%s)", value.text, share.text, terminal_plus_minus(),
                     readable_share(error).text);
}

static char *describe_place(const struct function *function)
{
    const char *module = function->module->name;
    if (!function->file)
        return xasprintf("in %s", module);
    if (!function->line)
        return xasprintf("%s, in %s", function->file, module);
    return xasprintf("%s:%u, in %s", function->file, function->line, module);
}

void function_summary_print(const struct function_summary *summary, const struct profile *profile)
{
    const struct function *function = summary->function;
    terminal_print_title(stdout, function->name);
    AUTO_FREE char *place = describe_place(function);
    AUTO_FREE char *escaped = text_escaped(place);
    AUTO_FREE char *fitted = text_fit(escaped, terminal_width(stdout), TEXT_CUT_START);
    puts(fitted);
    AUTO_FREE char *total = describe_part(summary->total, profile);
    AUTO_FREE char *self = describe_part(summary->self, profile);
    AUTO_FREE char *costs =
        xasprintf("%s: total %s, self %s", metric_table[profile->metric].title, total, self);
    text_print_wrapped(stdout, costs, 0, terminal_width(stdout));
}

static void write_summary(const struct function_summary *summary, struct json *json)
{
    const struct function *function = summary->function;
    json_begin_object(json, "subject");
    json_string(json, "function", function->name);
    json_string(json, "module", function->module->name);
    json_string(json, "file", function->file);
    json_number(json, "line", function->line ? (double)function->line : NAN);
    json_number(json, "self", rint(summary->self.value));
    json_number(json, "total", rint(summary->total.value));
    json_number(json, "samples", (double)summary->total.samples);
    json_end_object(json);
}

void function_summary_print_table(const struct function_summary *summary,
                                  const struct profile *profile, const struct table *table,
                                  enum format format)
{
    if (format == FORMAT_CSV) {
        table_print_csv(table, stdout);
        return;
    }
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    metric_write_json(profile, profile->metric, &json);
    write_summary(summary, &json);
    table_write_json(table, &json, "rows");
    warnings_write_json(&profile->warnings, &json);
    json_end_object(&json);
}
