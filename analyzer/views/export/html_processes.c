#include "analyzer/views/export/html_processes.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/export/html_window.h"

/* The index of the first selected image of the same process. */
static size_t first_image(const struct profile *profile, size_t index)
{
    const struct dump_header *header = &profile->processes[index].dump->header;
    size_t first = index;
    for (size_t i = index; header->image > 0 && i-- > 0;) {
        const struct dump_header *older = &profile->processes[i].dump->header;
        if (older->pid != header->pid || strcmp(older->host, header->host) != 0)
            continue;
        header = older;
        first = profile->processes[i].is_selected ? i : first;
    }
    return first;
}

size_t page_count_execs(const struct profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->process_count; i++)
        count += profile->processes[i].is_selected && first_image(profile, i) != i;
    return count;
}

static void write_images(struct json *json, const struct profile *profile)
{
    struct window window = window_of(profile);
    json_begin_array(json, "images");
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *image = &profile->processes[i];
        json_begin_object(json, NULL);
        json_integer(json, "process", image->is_selected ? (int64_t)first_image(profile, i) : -1);
        json_integer(json, "pid", image->dump->header.pid);
        json_escaped_string(json, "name", image->is_selected ? image->name : "");
        json_escaped_string(json, "command", image->is_selected ? image->command : "");
        json_integer(json, "last_bucket",
                     image->end_ns < profile_begin_ns(profile)
                         ? -1
                         : (int64_t)bucket_at(&window, image->end_ns));
        json_end_object(json);
    }
    json_end_array(json);
}

void page_write_processes(struct page *page, const struct numbering *threads)
{
    const struct profile *profile = page->tree.profiles[AFTER];
    struct json *json = &page->json;
    write_images(json, profile);
    json_begin_array(json, "threads");
    for (size_t i = 0; i < threads->count; i++) {
        const struct profile_thread *thread = threads->items[i];
        AUTO_FREE char *label = export_thread_label(profile, thread - profile->threads);
        json_begin_object(json, NULL);
        json_escaped_string(json, "label", label);
        json_integer(json, "image", thread->process);
        json_end_object(json);
    }
    json_end_array(json);
}
