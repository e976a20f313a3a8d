/* speedscope's own format: one sampled profile for each thread, in time order. */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/depth_limit.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/export/numbering.h"

struct speedscope {
    const struct profile *profile;
    struct json json;
    struct numbering functions;
    struct depth_limit limit;
    const struct profile_node **path;
    double carry;
};

static void write_stack(struct speedscope *file, enum node_id stack)
{
    json_begin_array(&file->json, NULL);
    for (size_t i = depth_limit_path(&file->limit, stack, file->path); i-- > 0;)
        json_integer(&file->json, NULL,
                     numbering_of(&file->functions, file->path[i]->frame->function));
    json_end_array(&file->json);
}

static void write_thread(struct speedscope *file, const char *name,
                         const struct thread_entries *thread)
{
    static const char *const units[] = {[METRIC_UNIT_NS] = "nanoseconds",
                                        [METRIC_UNIT_BYTES] = "bytes",
                                        [METRIC_UNIT_COUNT] = "none"};
    struct json *json = &file->json;
    json_begin_object(json, NULL);
    json_string(json, "type", "sampled");
    json_escaped_string(json, "name", name);
    json_string(json, "unit", units[metric_table[file->profile->metric].unit]);

    json_begin_array(json, "samples");
    for (size_t i = 0; i < thread->count; i++)
        write_stack(file, thread->entries[i].stack);
    json_end_array(json);

    double total = 0;
    json_begin_array(json, "weights");
    for (size_t i = 0; i < thread->count; i++) {
        double weight = (double)round_carrying(thread->entries[i].weight.value, &file->carry);
        json_number(json, NULL, weight);
        total += weight;
    }
    json_end_array(json);
    json_integer(json, "startValue", 0);
    json_number(json, "endValue", total);
    json_end_object(json);
}

static void write_threads(struct speedscope *file)
{
    struct thread_list threads;
    thread_list_init(file->profile, &threads);
    json_integer(&file->json, "activeProfileIndex", (int64_t)threads.heaviest);
    json_begin_array(&file->json, "profiles");
    for (size_t i = 0; i < threads.count; i++) {
        AUTO_FREE char *label = export_thread_label(file->profile, threads.items[i].thread);
        write_thread(file, label, &threads.items[i]);
    }
    /* speedscope refuses a file without a profile. */
    if (threads.count == 0)
        write_thread(file, "no samples", &(struct thread_entries){0});
    json_end_array(&file->json);
    thread_list_deinit(&threads);
}

static void write_frames(struct speedscope *file)
{
    struct json *json = &file->json;
    json_begin_array(json, "frames");
    for (size_t i = 0; i < file->functions.count; i++) {
        const struct function *function = file->functions.items[i];
        json_begin_object(json, NULL);
        json_escaped_string(json, "name", function->name);
        if (function->file)
            json_escaped_string(json, "file", function->file);
        if (function->line)
            json_integer(json, "line", function->line);
        json_end_object(json);
    }
    json_end_array(json);
}

void speedscope_write(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    AUTO_FREE const struct profile_node **path = xcalloc(profile_max_depth(profile), sizeof(*path));
    AUTO_FREE char *name = xasprintf("%s: %s", profile_first_process(profile)->name,
                                     metric_table[profile->metric].title);
    struct speedscope file = {profile, {.out = job->out, .compact = true}, .path = path};
    depth_limit_init(&file.limit, profile, METRIC_BIT(profile->metric));
    json_begin_object(&file.json, NULL);
    json_string(&file.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(&file.json, "exporter", "profinj " PROFINJ_VERSION);
    json_escaped_string(&file.json, "name", name);
    write_threads(&file);
    json_begin_object(&file.json, "shared");
    write_frames(&file);
    json_end_object(&file.json);
    json_end_object(&file.json);
    numbering_deinit(&file.functions);
    depth_limit_deinit(&file.limit);
}
