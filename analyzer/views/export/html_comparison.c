/* One self-contained page for a comparison. */
#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/export/html_overview.h"
#include "analyzer/views/export/html_sources.h"

static void write_total(struct page *page, const struct changed_total *total)
{
    const struct weight *sides = total->change.sides;
    if (isnan(sides[BEFORE].value) || isnan(sides[AFTER].value))
        return;
    AUTO_FREE char *value =
        xasprintf("%s → %s", readable_in_unit(total->unit, sides[BEFORE].value).text,
                  readable_in_unit(total->unit, sides[AFTER].value).text);
    AUTO_FREE char *change = export_change_text(&total->change);
    bool ignores_filter =
        !total->is_sampled && page_has_sample_filter(&page->tree.profiles[AFTER]->query.filter);
    AUTO_FREE char *label =
        xasprintf("%s%s", total->title, ignores_filter ? " (not filtered)" : "");
    page_write_fact(page, label, value, change);
}

static void write_overview(struct page *page, const struct comparison *comparison)
{
    struct json *json = &page->json;
    json_escaped_string(json, "title", profile_first_process(comparison->profiles[AFTER])->name);
    json_begin_array(json, "commands");
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const struct profile *profile = comparison->profiles[side];
        AUTO_FREE char *line =
            xasprintf("%s: %s (%s)", side == BEFORE ? "before" : "after", profile->run_directory,
                      profile_first_process(profile)->command);
        json_escaped_string(json, NULL, line);
    }
    page_write_filters(page, &comparison->profiles[AFTER]->query.filter);
    json_end_array(json);
    json_begin_array(json, "facts");
    for (size_t i = 0; i < comparison->total_count; i++)
        write_total(page, &comparison->totals[i]);
    json_end_array(json);
}

static void write_weights(struct page *page, enum metric metric)
{
    struct json *json = &page->json;
    json_string(json, "unit", metric_unit_name(metric_table[metric].unit));
    json_begin_array(json, "sides");
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        AUTO_FREE struct weight *self = stack_tree_self(&page->tree, side, metric);
        json_begin_object(json, NULL);
        json_begin_array(json, "value");
        for (size_t node = 0; node < page->tree.merged.count; node++)
            json_number(json, NULL, self[node].value);
        json_end_array(json);
        json_begin_array(json, "variance");
        for (size_t node = 0; node < page->tree.merged.count; node++)
            json_number(json, NULL, self[node].variance);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_figures(struct json *json, const char *key, const struct change *change)
{
    json_begin_object(json, key);
    json_number(json, "before", change->sides[BEFORE].value);
    json_number(json, "after", change->sides[AFTER].value);
    json_number(json, "error", change_error(change));
    json_bool(json, "significant", change_is_significant(change));
    json_end_object(json);
}

static void write_change(struct json *json, const struct comparison *comparison,
                         const struct changed_row *row)
{
    const struct function *function = row->row.function;
    struct symbols *symbols = comparison->profiles[row->side]->symbols;
    json_begin_object(json, NULL);
    json_escaped_string(json, "name",
                        row->group_name ? row->group_name : symbols_short_name(symbols, function));
    json_escaped_string(json, "module", row->row.is_label ? "" : function->module->name);
    write_figures(json, "self", &row->self);
    write_figures(json, "total", &row->total);
    json_end_object(json);
}

void html_write_comparison(const struct comparison *comparison, const struct warnings *warnings,
                           FILE *out)
{
    struct page page;
    page_begin(&page, "diff", out);
    stack_tree_init_compared(&page.tree, comparison);
    write_overview(&page, comparison);
    page_write_warnings(&page, warnings);
    page_write_stacks(&page);
    write_weights(&page, comparison->metric);
    json_begin_array(&page.json, "changes");
    for (size_t i = 0; i < comparison->row_count; i++)
        write_change(&page.json, comparison, &comparison->rows[i]);
    json_end_array(&page.json);
    page_write_files(&page, NULL);
    page_end(&page);
}
