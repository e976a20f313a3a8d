#include "analyzer/views/export/formats.h"

#include <string.h>

#include "analyzer/base/alloc.h"

static const struct export_format formats[] = {
    {"folded", {".folded", ".collapsed"}, folded_write, .detail = DETAIL_RANKS},
    {"pprof",
     {".pb.gz", ".pprof", ".pprof.gz"},
     pprof_write,
     .is_binary = true,
     .has_all_metrics = true},
    {"speedscope", {".speedscope.json", ".speedscope"}, speedscope_write, .bucket_count = 2000},
    {"callgrind",
     {".callgrind", "callgrind.out"},
     callgrind_write,
     .has_all_metrics = true,
     .detail = DETAIL_RANKS},
    {"firefox", {".firefox.json"}, firefox_write, .bucket_count = 250000},
    {"chrome", {".trace.json", ".chrome.json"}, chrome_write, .prepare = chrome_prepare},
    {"svg", {".svg"}, svg_write, .detail = DETAIL_RANKS},
    {"html",
     {".html", ".htm"},
     html_write,
     .has_all_metrics = true,
     .bucket_count = 600,
     .prepare = html_prepare},
};

const struct export_format *export_format_at(size_t index)
{
    return index < ARRAY_LENGTH(formats) ? &formats[index] : NULL;
}

static bool has_ending(const char *path, const char *ending)
{
    size_t length = strlen(path);
    return length >= strlen(ending) && strcasecmp(path + length - strlen(ending), ending) == 0;
}

const struct export_format *export_format_of_path(const char *path)
{
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
        for (const char *const *ending = formats[i].endings; *ending; ending++) {
            if (has_ending(path, *ending))
                return &formats[i];
        }
    }
    return NULL;
}

void export_format_prepare(const struct export_format *format, struct query *query)
{
    if (format->has_all_metrics)
        query->metrics |= ALL_METRICS;
    query->detail = format->detail;
    query->bucket_count = format->bucket_count;
    if (format->prepare)
        format->prepare(query);
}
