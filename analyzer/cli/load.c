#include "analyzer/cli/load.h"

#include "analyzer/analyses/memory/wrappers.h"
#include "analyzer/base/alloc.h"
#include "analyzer/cli/observers.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/render/progress.h"
#include "preload/common/settings.h"

static void show_progress(double done)
{
    progress_update("reading the profile", (uint64_t)(done * 1000), 1000);
}

static struct filter_words words_of(const struct text_list *list)
{
    return (struct filter_words){list->items, list->count};
}

static struct filter filter_of(const struct arguments *arguments)
{
    return (struct filter){
        .focus = words_of(&arguments->focus),
        .ignore = words_of(&arguments->ignore),
        .threads = words_of(&arguments->threads),
        .pids = words_of(&arguments->pids),
        .regions = words_of(&arguments->regions),
        .calls = arguments->first_call == arguments->later_calls ? FILTER_ALL_CALLS
                 : arguments->first_call                         ? FILTER_FIRST_CALL
                                                                 : FILTER_LATER_CALLS,
        .slower_than_ns = arguments->slower_than_ns,
        .from_ns = arguments->from.kind == MOMENT_ELAPSED ? arguments->from.ns : 0,
        .to_ns = arguments->to.kind == MOMENT_ELAPSED ? arguments->to.ns : 0,
        .from = arguments->from,
        .to = arguments->to,
        .last_ns = arguments->last_ns,
        .user_code = arguments->user_code,
    };
}

static struct symbols_options symbols_options_of(const struct arguments *arguments)
{
    return (struct symbols_options){
        .debug_dirs = arguments->debug_dirs.items,
        .debug_dir_count = arguments->debug_dirs.count,
        .source_maps = arguments->source_maps.items,
        .source_map_count = arguments->source_maps.count,
        .sysroot = arguments->sysroot,
        .debuginfod = arguments->debuginfod,
        .no_inline = arguments->no_inline,
        .merge_templates = arguments->merge_templates,
    };
}

struct query arguments_query(struct arguments *arguments)
{
    arguments->paths.count = 0;
    for (size_t i = 0; i < arguments->inputs.count; i++)
        text_list_add(&arguments->paths, arguments->inputs.items[i]);
    for (size_t i = 0; i < arguments->operands.count; i++)
        text_list_add(&arguments->paths, arguments->operands.items[i]);
    bool has_metric = arguments->metric != NOT_GIVEN;
    return (struct query){
        .paths = arguments->paths.items,
        .path_count = arguments->paths.count,
        .filter = filter_of(arguments),
        .symbols = symbols_options_of(arguments),
        .frames = arguments->frames,
        .metrics = has_metric ? 0 : QUERY_DEFAULT_METRIC,
        .required = has_metric ? METRIC_BIT(arguments->metric) : 0,
        .progress = show_progress,
    };
}

enum query_detail arguments_detail(const struct arguments *arguments)
{
    if (arguments->by == BY_THREAD)
        return DETAIL_THREADS;
    return arguments->by == BY_PROCESS || arguments->by == BY_HOST || arguments->by == BY_PROGRAM
               ? DETAIL_PROCESSES
               : DETAIL_RANKS;
}

struct rows_options arguments_rows_options(const struct arguments *arguments, size_t text_rows)
{
    size_t limit = arguments_row_limit(arguments, text_rows);
    return (struct rows_options){
        .by = arguments->by == NOT_GIVEN ? BY_FUNCTION : arguments->by,
        .sort_by_total = arguments->sort == SORT_TOTAL,
        .top = limit == SIZE_MAX ? 0 : limit,
        .min_percent = arguments->min_percent > 0 ? arguments->min_percent : 0,
        .min_samples = arguments->min_samples,
    };
}

bool *arguments_wrappers(const struct arguments *arguments, const struct profile *profile)
{
    bool skips = arguments->wrappers == NOT_GIVEN ? arguments->format == FORMAT_TEXT
                                                  : arguments->wrappers == WRAPPERS_SKIP;
    return skips ? wrappers_mark(profile) : NULL;
}

int command_load(const struct arguments *arguments, const struct query *query,
                 struct profile **profile)
{
    AUTO_FREE char *error = filter_check(&query->filter);
    if (error)
        return usage_error(arguments, "%s", error);
    for (size_t i = 0; i < query->path_count; i++) {
        if (argument_is_mistyped_path(query->paths[i])) {
            message_print("%s: no such file; expected a path " PATH_ACCEPTED, query->paths[i]);
            return STATUS_BAD_INPUT;
        }
    }
    *profile = load_profile(query, &error);
    progress_end();
    if (!*profile)
        message_print("%s", error);
    return *profile ? STATUS_OK : STATUS_BAD_INPUT;
}

void command_print_table(const struct arguments *arguments, const struct table *table,
                         const struct warnings *warnings)
{
    if (arguments->format == FORMAT_JSON) {
        struct json json = {.out = stdout};
        json_begin_object(&json, NULL);
        table_write_json(table, &json, "rows");
        warnings_write_json(warnings, &json);
        json_end_object(&json);
    } else if (arguments->format == FORMAT_CSV) {
        table_print_csv(table, stdout);
    } else {
        table_print_text(table, stdout);
    }
    warnings_print(warnings);
}
