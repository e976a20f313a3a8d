#include "analyzer/views/export/html_heap.h"

#include <math.h>

#include "analyzer/analyses/memory/heap_history.h"
#include "analyzer/base/alloc.h"
#include "analyzer/views/export/html_window.h"

struct writer {
    struct page *page;
    const struct profile *profile;
    const struct heap_history *history;
    struct numbering *threads;
    struct window window;
};

static int64_t page_bucket(const struct writer *writer, int64_t bucket)
{
    const struct window *window = &writer->window;
    return bucket < 0 ? -1 : (int64_t)bucket_at(window, (uint64_t)bucket * window->bucket_ns);
}

static void write_row(struct json *json, const int64_t *fields, size_t count)
{
    json_begin_array(json, NULL);
    for (size_t i = 0; i < count; i++)
        json_integer(json, NULL, fields[i]);
    json_end_array(json);
}

/* Fills in a row's node and thread, and writes it unless the filters have dropped its site. */
static void write_site_row(const struct writer *writer, uint32_t index, int64_t *fields,
                           size_t count)
{
    const struct history_site *site = &writer->history->sites[index];
    const enum merged_id *node_of = writer->page->tree.node_of[AFTER];
    enum node_id stack = site->stack;
    if (!stack)
        return;
    /* A site from before the window may have no weight in any metric, and so no node. */
    while (stack && !node_of[stack])
        stack = writer->profile->nodes[stack].parent;
    fields[0] = node_of[stack];
    fields[1] = numbering_of(writer->threads, &writer->profile->threads[site->thread]);
    write_row(&writer->page->json, fields, count);
}

/* A damaged dump can hold any size. */
static int64_t whole_bytes(double bytes)
{
    return (int64_t)fmax(fmin(bytes, 0x1p62), -0x1p62);
}

static void write_changes(const struct writer *writer)
{
    json_begin_array(&writer->page->json, "changes");
    for (size_t i = 0; i < writer->history->change_count; i++) {
        const struct heap_change *change = &writer->history->changes[i];
        int64_t fields[] = {[2] = page_bucket(writer, change->bucket),
                            whole_bytes(change->at_end.value),
                            (int64_t)change->at_end.samples,
                            whole_bytes(change->at_peak.value),
                            (int64_t)change->at_peak.samples};
        write_site_row(writer, change->site, fields, ARRAY_LENGTH(fields));
    }
    json_end_array(&writer->page->json);
}

static void write_lifetimes(const struct writer *writer)
{
    json_begin_array(&writer->page->json, "lifetimes");
    for (size_t i = 0; i < writer->history->lifetime_count; i++) {
        const struct heap_lifetime *life = &writer->history->lifetimes[i];
        int64_t fields[] = {[2] = page_bucket(writer, life->bucket),
                            page_bucket(writer, life->freed_bucket),
                            whole_bytes(life->weight.value),
                            (int64_t)life->weight.samples};
        write_site_row(writer, life->site, fields, ARRAY_LENGTH(fields));
    }
    json_end_array(&writer->page->json);
}

static void write_heights(const struct writer *writer)
{
    json_begin_array(&writer->page->json, "heights");
    for (size_t i = 0; i < writer->history->height_count; i++) {
        const struct heap_height *height = &writer->history->heights[i];
        int64_t fields[] = {height->process, page_bucket(writer, height->bucket),
                            whole_bytes(height->bytes)};
        write_row(&writer->page->json, fields, ARRAY_LENGTH(fields));
    }
    json_end_array(&writer->page->json);
}

void page_write_heap_history(struct page *page, struct numbering *threads)
{
    const struct profile *profile = page->tree.profiles[AFTER];
    struct writer writer = {page, profile, heap_history_of(profile), threads, window_of(profile)};
    json_begin_object(&page->json, "history");
    write_changes(&writer);
    write_lifetimes(&writer);
    write_heights(&writer);
    json_end_object(&page->json);
}
