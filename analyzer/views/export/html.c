/* One self-contained page for a profile. */
#include <math.h>
#include <sys/param.h>

#include "analyzer/analyses/diagnose/diagnose.h"
#include "analyzer/analyses/measure/figures.h"
#include "analyzer/analyses/memory/fault_owners.h"
#include "analyzer/analyses/memory/heap_history.h"
#include "analyzer/analyses/memory/timeline.h"
#include "analyzer/base/alloc.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/export/html_heap.h"
#include "analyzer/views/export/html_overview.h"
#include "analyzer/views/export/html_processes.h"
#include "analyzer/views/export/html_sources.h"
#include "analyzer/views/export/html_window.h"
#include "analyzer/views/findings/finding_text.h"
#include "analyzer/views/report/memory_notes.h"

enum {
    SHOWN_FINDINGS = 3,
    MEMORY_POINTS_IN_BUCKET = 2,
};

enum cell_field {
    CELL_NODE,
    CELL_THREAD,
    CELL_BUCKET,
    CELL_VALUE,
    CELL_SAMPLES,
    CELL_FIELD_COUNT,
};

/* The sum of entries that differ only in ways that the page does not show. */
struct series_cell {
    uint64_t fields[CELL_FIELD_COUNT];
};

/* Returns the number of cells. The caller frees them. */
static size_t gather_cells(const struct page *page, enum metric metric, struct numbering *threads,
                           struct series_cell **cells)
{
    const struct profile *profile = page->tree.profiles[AFTER];
    const struct profile_series *series = &profile->series[metric];
    struct window window = window_of(profile);
    struct numbering keys = {0};
    double carry = 0;
    *cells = xcalloc(series->count, sizeof(**cells));
    for (size_t i = 0; i < series->count; i++) {
        const struct profile_entry *entry = &series->entries[i];
        uint64_t node = page->tree.node_of[AFTER][entry->stack];
        uint32_t thread = numbering_of(threads, &profile->threads[entry->thread]);
        size_t bucket = bucket_at(&window, entry->time_ns);
        uint64_t *cell =
            (*cells)[numbering_of_key(&keys, node << 32 | thread, bucket, NULL)].fields;
        cell[CELL_NODE] = node;
        cell[CELL_THREAD] = thread;
        cell[CELL_BUCKET] = bucket;
        cell[CELL_VALUE] += round_carrying(entry->weight.value, &carry);
        cell[CELL_SAMPLES] += entry->weight.samples;
    }
    size_t count = keys.count;
    numbering_deinit(&keys);
    return count;
}

static void write_series(struct page *page, enum metric metric, struct numbering *threads)
{
    static const char *const keys[CELL_FIELD_COUNT] = {"node", "thread", "bucket", "value",
                                                       "samples"};
    AUTO_FREE struct series_cell *cells = NULL;
    size_t count = gather_cells(page, metric, threads, &cells);
    struct json *json = &page->json;
    json_begin_object(json, NULL);
    json_string(json, "name", metric_table[metric].name);
    json_string(json, "title", metric_table[metric].title);
    json_string(json, "unit", metric_unit_name(metric_table[metric].unit));
    for (size_t field = 0; field < CELL_FIELD_COUNT; field++) {
        json_begin_array(json, keys[field]);
        for (size_t i = 0; i < count; i++)
            json_integer(json, NULL, (int64_t)cells[i].fields[field]);
        json_end_array(json);
    }
    json_end_object(json);
}

static void write_metrics(struct page *page, const struct profile *profile)
{
    struct json *json = &page->json;
    struct numbering threads = {0};
    json_string(json, "metric", metric_table[profile->metric].name);
    json_begin_array(json, "series");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (profile->gathered & METRIC_BIT(metric))
            write_series(page, metric, &threads);
    }
    json_end_array(json);
    page_write_heap_history(page, &threads);
    page_write_processes(page, &threads);
    numbering_deinit(&threads);
}

/* The most bytes in each bucket. */
static void write_level(struct json *json, const char *key, const struct window *window,
                        const struct timeline *timeline, enum timeline_series series)
{
    AUTO_FREE double *levels = xcalloc(window->count, sizeof(*levels));
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_point *point = &timeline->points[i];
        size_t last = bucket_at(window, MAX(point->end_ns, 1) - 1);
        for (size_t bucket = bucket_at(window, point->start_ns); bucket <= last; bucket++)
            levels[bucket] = fmax(levels[bucket], point->values[series]);
    }
    json_begin_array(json, key);
    for (size_t bucket = 0; bucket < window->count; bucket++)
        json_number(json, NULL, rint(levels[bucket]));
    json_end_array(json);
}

static void write_timeline(struct json *json, const struct profile *profile)
{
    struct window window = window_of(profile);
    struct timeline timeline;
    timeline_init(profile, window.count * MEMORY_POINTS_IN_BUCKET, &timeline);
    json_number(json, "start_ns", (double)(window.first * window.bucket_ns));
    json_number(json, "bucket_ns", (double)window.bucket_ns);
    json_number(json, "bucket_count", (double)window.count);
    write_level(json, "heap", &window, &timeline, TIMELINE_HEAP);
    write_level(json, "resident", &window, &timeline, TIMELINE_RESIDENT);
    timeline_deinit(&timeline);
}

static void write_place(struct page *page, const char *key, const struct frame *frame)
{
    struct symbols *symbols = page->tree.profiles[AFTER]->symbols;
    json_begin_object(&page->json, key);
    json_escaped_string(&page->json, "name", frame ? frame->function->name : "");
    json_escaped_string(&page->json, "short",
                        frame ? symbols_short_name(symbols, frame->function) : "");
    if (frame)
        page_write_line(page, frame->function->module, frame->file, frame->line);
    else
        page_write_line(page, NULL, NULL, 0);
    json_end_object(&page->json);
}

static void write_findings(struct page *page, const struct profile *profile)
{
    struct json *json = &page->json;
    struct findings findings;
    findings_init(profile, &findings);
    json_begin_array(json, "findings");
    for (size_t i = 0; i < MIN(findings.count, SHOWN_FINDINGS); i++) {
        const struct finding *finding = &findings.items[i];
        AUTO_FREE char *description = finding_description(profile, finding);
        json_begin_object(json, NULL);
        json_string(json, "kind", finding_kind_name(finding));
        json_number(json, "share", finding->share);
        json_string(json, "share_of", finding_share_of(finding));
        json_escaped_string(json, "text", description);
        json_string(json, "advice", finding_advice(finding));
        write_place(page, "place", finding->frame);
        json_end_object(json);
    }
    json_end_array(json);
    findings_deinit(&findings);
}

static void write_pairs(struct page *page, const struct profile *profile)
{
    struct json *json = &page->json;
    size_t count = 0;
    AUTO_FREE struct stack_pair *pairs = NULL;
    if (profile->gathered & METRIC_BIT(METRIC_FAULT_OWNERS)) {
        AUTO_FREE char *method = fault_method(profile).text;
        json_escaped_string(json, "fault_method", method);
        pairs = fault_pairs(profile, BY_LINE, true, &count);
    }
    json_begin_array(json, "pairs");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        write_place(page, "toucher", profile->nodes[pairs[i].accessor].frame);
        write_place(page, "owner", profile->nodes[pairs[i].owner].frame);
        json_escaped_string(json, "detail", pairs[i].detail);
        json_number(json, "faults", pairs[i].weight.total.value);
        json_number(json, "major", pairs[i].weight.major);
        json_number(json, "inferred", pairs[i].weight.inferred);
        json_end_object(json);
    }
    json_end_array(json);
}

void html_prepare(struct query *query)
{
    query_add_observer(query, &timeline_observer);
    query_add_observer(query, &heap_history_observer);
    figures_count_allocations(query);
    diagnose_prepare(query);
}

void html_write(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    struct page page;
    page_begin(&page, "profile", job->out);
    stack_tree_init(&page.tree, profile, true);
    page_write_overview(&page, profile);
    write_findings(&page, profile);
    page_write_stacks(&page);
    write_metrics(&page, profile);
    write_timeline(&page.json, profile);
    write_pairs(&page, profile);
    page_write_files(&page, job->no_source ? NULL : profile->symbols);
    page_end(&page);
}
