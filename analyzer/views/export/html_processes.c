#include "analyzer/views/export/html_processes.h"

#include "analyzer/analyses/measure/process_tree.h"
#include "analyzer/base/alloc.h"
#include "analyzer/views/export/html_window.h"

static void write_images(struct json *json, const struct profile *profile)
{
    struct window window = window_of(profile);
    struct process_tree tree;
    process_tree_init(&tree, profile);
    json_begin_array(json, "images");
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *image = &profile->processes[i];
        const struct profile_process *first = tree.nodes[tree.node_of_image[i]].first;
        json_begin_object(json, NULL);
        json_integer(json, "process", first ? first - profile->processes : -1);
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
    process_tree_deinit(&tree);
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
