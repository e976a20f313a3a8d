/*
 * The Firefox Profiler's processed format. Its loader upgrades every older version, so this stays
 * at one in which each thread has tables of its own.
 */
#include "analyzer/base/alloc.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/firefox_tables.h"
#include "analyzer/views/export/formats.h"

enum {
    PROCESSED_VERSION = 48,
    GECKO_VERSION = 30,
};

static double milliseconds(double ns)
{
    return ns / 1e6;
}

static void write_empty_array(struct json *json, const char *key)
{
    json_begin_array(json, key);
    json_end_array(json);
}

static void write_categories(struct json *json)
{
    /* The profiler needs a grey one, as its default. */
    static const char *const categories[CODE_KIND_COUNT][2] = {
        [CODE_USER] = {"Program", "yellow"},       [CODE_SYSTEM] = {"System", "blue"},
        [CODE_GENERATED] = {"Generated", "green"}, [CODE_NONE] = {"Other", "grey"},
        [CODE_STATE] = {"Waiting", "lightblue"},
    };
    json_begin_array(json, "categories");
    for (size_t i = 0; i < CODE_KIND_COUNT; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", categories[i][0]);
        json_string(json, "color", categories[i][1]);
        json_begin_array(json, "subcategories");
        json_string(json, NULL, "Other");
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_note(struct json *json, const char *label, const char *text)
{
    json_begin_object(json, NULL);
    json_string(json, "label", label);
    json_string(json, "format", "string");
    json_escaped_string(json, "value", text);
    json_end_object(json);
}

/* These show under "Profile Info". */
static void write_notes(const struct profile *profile, struct json *json)
{
    json_begin_array(json, "extra");
    json_begin_object(json, NULL);
    json_string(json, "label", "profinj");
    json_begin_array(json, "entries");
    write_note(json, "Metric", metric_table[profile->metric].title);
    for (size_t i = 0; i < profile->warnings.count; i++)
        write_note(json, "Warning", profile->warnings.items[i].text);
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

static void write_meta(const struct profile *profile, size_t selected_thread, struct json *json)
{
    const struct profile_process *process = profile_first_process(profile);
    json_begin_object(json, "meta");
    json_integer(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_integer(json, "version", GECKO_VERSION);
    json_escaped_string(json, "product", process->name);
    json_escaped_string(json, "arguments", process->command);
    json_string(json, "importedFrom", "profinj " PROFINJ_VERSION);
    json_number(json, "interval", milliseconds((double)export_interval_ns(profile)));
    json_integer(json, "startTime", (int64_t)milliseconds((double)profile->start_realtime_ns));
    json_integer(json, "processType", 0);
    json_integer(json, "stackwalk", 1);
    json_bool(json, "symbolicated", true);
    json_bool(json, "symbolicationNotSupported", true);
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_begin_array(json, "initialSelectedThreads");
    json_integer(json, NULL, (int64_t)selected_thread);
    json_end_array(json);
    write_empty_array(json, "markerSchema");
    json_begin_object(json, "sampleUnits");
    json_string(json, "time", "ms");
    json_string(json, "eventDelay", "ms");
    json_string(json, "threadCPUDelta", "ns");
    json_end_object(json);
    write_categories(json);
    write_notes(profile, json);
    json_end_object(json);
}

static void write_samples(struct firefox_tables *tables, const struct thread_entries *thread,
                          struct json *json)
{
    static const char *const weight_types[] = {[METRIC_UNIT_NS] = "tracing-ms",
                                               [METRIC_UNIT_BYTES] = "bytes",
                                               [METRIC_UNIT_COUNT] = "samples"};
    enum metric metric = tables->profile->metric;
    enum metric_unit unit = metric_table[metric].unit;
    json_begin_object(json, "samples");
    json_integer(json, "length", (int64_t)thread->count);
    json_string(json, "weightType", weight_types[unit]);
    json_begin_array(json, "stack");
    for (size_t i = 0; i < thread->count; i++)
        json_integer(json, NULL, firefox_tables_stack(tables, thread->entries[i].stack));
    json_end_array(json);
    json_begin_array(json, "time");
    for (size_t i = 0; i < thread->count; i++)
        json_number(json, NULL, milliseconds((double)thread->entries[i].time_ns));
    json_end_array(json);
    json_begin_array(json, "weight");
    for (size_t i = 0; i < thread->count; i++) {
        double value = thread->entries[i].weight.value;
        json_number(json, NULL, unit == METRIC_UNIT_NS ? milliseconds(value) : value);
    }
    json_end_array(json);
    if (metric == METRIC_CPU) {
        json_begin_array(json, "threadCPUDelta");
        for (size_t i = 0; i < thread->count; i++)
            json_integer(json, NULL, (int64_t)weight_round(thread->entries[i].weight));
        json_end_array(json);
    }
    json_end_object(json);
}

static void write_thread_facts(const struct profile *profile, uint32_t index, struct json *json)
{
    const struct profile_thread *thread = &profile->threads[index];
    const struct profile_process *process = &profile->processes[thread->process];
    /* Ids must be unique, and repeat after an exec, over hosts and when the kernel reuses them. */
    AUTO_FREE char *pid = xasprintf("%u.%u", process->dump->header.pid, thread->process);
    AUTO_FREE char *tid = xasprintf("%u.%u", thread->facts->tid, index);
    uint64_t end_ns = thread->facts->end_ns == DUMP_NEVER ? process->end_ns : thread->facts->end_ns;
    json_escaped_string(json, "name", thread->name);
    json_escaped_string(json, "processName", process->name);
    json_string(json, "processType", "default");
    json_string(json, "pid", pid);
    json_string(json, "tid", tid);
    json_bool(json, "isMainThread", thread->is_main);
    json_number(json, "processStartupTime", milliseconds((double)process->start_ns));
    json_number(json, "processShutdownTime", milliseconds((double)process->end_ns));
    json_number(json, "registerTime", milliseconds((double)thread->facts->start_ns));
    json_number(json, "unregisterTime", milliseconds((double)end_ns));
    write_empty_array(json, "pausedRanges");
}

static void write_thread(const struct profile *profile, const struct thread_entries *thread,
                         struct numbering *libraries, struct json *json)
{
    struct firefox_tables tables = {.profile = profile, .libraries = libraries};
    json_begin_object(json, NULL);
    write_thread_facts(profile, thread->thread, json);
    write_samples(&tables, thread, json);
    firefox_tables_write(&tables, json);
    json_end_object(json);
    firefox_tables_deinit(&tables);
}

static void write_library(const struct profile *profile, const struct module *module,
                          struct json *json)
{
    const struct arch *arch = module->arch ? module->arch : profile->processes[0].dump->arch;
    json_begin_object(json, NULL);
    json_escaped_string(json, "name", module->name);
    json_escaped_string(json, "debugName", module->name);
    json_escaped_string(json, "path", export_module_path(module));
    json_escaped_string(json, "debugPath", export_module_path(module));
    json_string(json, "arch", arch->name);
    json_string(json, "breakpadId", "");
    json_string(json, "codeId", *module->build_id ? module->build_id : NULL);
    json_end_object(json);
}

void firefox_write(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    struct json json = {.out = job->out, .compact = true};
    struct numbering libraries = {0};
    struct thread_list threads;
    thread_list_init(profile, &threads);

    json_begin_object(&json, NULL);
    write_meta(profile, threads.heaviest, &json);
    json_begin_array(&json, "threads");
    for (size_t i = 0; i < threads.count; i++)
        write_thread(profile, &threads.items[i], &libraries, &json);
    /* The loader refuses a profile without a thread. */
    if (threads.count == 0)
        write_thread(profile, &(struct thread_entries){0}, &libraries, &json);
    json_end_array(&json);
    json_begin_array(&json, "libs");
    for (size_t i = 0; i < libraries.count; i++)
        write_library(profile, libraries.items[i], &json);
    json_end_array(&json);
    json_end_object(&json);

    thread_list_deinit(&threads);
    numbering_deinit(&libraries);
}
