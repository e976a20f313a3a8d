#include "analyzer/views/export/html_overview.h"

#include <time.h>

#include "analyzer/analyses/measure/figures.h"
#include "analyzer/analyses/measure/process_tree.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"

static const double least_shown_error = 0.0005;

static void describe_words(FILE *out, const char *option, struct filter_words words)
{
    for (size_t i = 0; i < words.count; i++) {
        AUTO_FREE char *quoted = text_shell_quoted(words.items[i]);
        fprintf(out, " --%s %s", option, quoted);
    }
}

/* Whoever is handed the page must be able to tell that it shows only a part of the run. */
void page_write_filters(struct page *page, const struct filter *filter)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        alloc_fail();
    describe_words(out, "focus", filter->focus);
    describe_words(out, "ignore", filter->ignore);
    describe_words(out, "thread", filter->threads);
    describe_words(out, "pid", filter->pids);
    describe_words(out, "region", filter->regions);
    if (filter->from_ns)
        fprintf(out, " --from %gs", (double)filter->from_ns / 1e9);
    if (filter->to_ns)
        fprintf(out, " --to %gs", (double)filter->to_ns / 1e9);
    if (filter->slower_than_ns)
        fprintf(out, " --slower-than %gms", (double)filter->slower_than_ns / 1e6);
    if (filter->calls != FILTER_ALL_CALLS)
        fputs(filter->calls == FILTER_FIRST_CALL ? " --first-call" : " --later-calls", out);
    if (filter->user_code)
        fputs(" --user-code", out);
    if (fclose(out) != 0)
        alloc_fail();
    if (length > 0) {
        AUTO_FREE char *line = xasprintf("filtered by%s", text);
        json_escaped_string(&page->json, NULL, line);
    }
}

bool page_has_sample_filter(const struct filter *filter)
{
    struct filter rest = *filter;
    rest.pids.count = 0;
    return filter_is_set(&rest);
}

static void write_heap_fact(struct page *page, const char *label, enum metric metric)
{
    const struct profile *profile = page->tree.profiles[AFTER];
    if (!(profile->gathered & METRIC_BIT(metric)))
        return;
    double blocks, bytes;
    if (metric == METRIC_ALLOC && figures_counted_allocations(profile, &blocks, &bytes)) {
        page_write_fact(page, label, readable_bytes(bytes).text, NULL);
        return;
    }
    struct weight total = profile->series[metric].total;
    double error = total.value > 0 ? weight_error(total) / total.value : 0;
    AUTO_FREE char *range =
        error >= 1 ? xstrdup("too few samples") : xasprintf("±%s", readable_share(error).text);
    page_write_fact(page, label, total.samples ? readable_bytes(total.value).text : "no samples",
                    error >= least_shown_error ? range : NULL);
}

static void write_kernel_fact(struct page *page, const char *label, const char *value,
                              const char *detail)
{
    bool is_filtered = page_has_sample_filter(&page->tree.profiles[AFTER]->query.filter);
    AUTO_FREE char *full = xasprintf("%s%s", label, is_filtered ? " (not filtered)" : "");
    page_write_fact(page, full, value, detail);
}

static void write_start(struct page *page, const struct profile *profile)
{
    char text[32] = "";
    time_t seconds = (time_t)(profile->start_realtime_ns / 1000000000);
    struct tm start;
    if (gmtime_r(&seconds, &start))
        strftime(text, sizeof(text), "%Y-%m-%d %H:%M UTC", &start);
    json_string(&page->json, "started", text);
}

static void write_facts(struct page *page, const struct profile *profile)
{
    const struct profile_totals *totals = &profile->totals;
    const struct usage *usage = &totals->usage;
    AUTO_FREE char *major = xasprintf("%s major", readable_count((double)usage->major_faults).text);
    struct process_counts counts = process_counts(profile);
    AUTO_FREE char *processes = xasprintf("in %zu processes", counts.processes);
    json_begin_array(&page->json, "facts");
    write_kernel_fact(page, "Elapsed", readable_ns((double)totals->elapsed_ns).text, NULL);
    write_kernel_fact(page, "User", readable_ns((double)usage->user_ns).text, NULL);
    write_kernel_fact(page, "Kernel", readable_ns((double)usage->kernel_ns).text, NULL);
    write_heap_fact(page, "Allocated", METRIC_ALLOC);
    write_heap_fact(page, counts.processes > 1 ? "Sum of peak heaps" : "Peak heap", METRIC_PEAK);
    write_kernel_fact(page, counts.processes > 1 ? "Largest peak resident" : "Peak resident",
                      totals->peak_resident ? readable_bytes((double)totals->peak_resident).text
                                            : "unknown",
                      NULL);
    write_kernel_fact(page, "Page faults", readable_count((double)usage_faults(usage)).text,
                      usage->major_faults ? major : NULL);
    write_kernel_fact(page, "Threads", readable_count((double)counts.threads).text,
                      counts.processes > 1 ? processes : NULL);
    json_end_array(&page->json);
}

void page_write_overview(struct page *page, const struct profile *profile)
{
    const struct profile_process *process = profile_first_process(profile);
    json_escaped_string(&page->json, "title", process->name);
    json_begin_array(&page->json, "commands");
    json_escaped_string(&page->json, NULL, process->command);
    page_write_filters(page, &profile->query.filter);
    json_end_array(&page->json);
    write_start(page, profile);
    write_facts(page, profile);
    page_write_warnings(page, &profile->warnings);
}
