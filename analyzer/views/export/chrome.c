/* The Trace Event format of Chrome and Perfetto: for each thread, regions and samples as slices. */
#include "analyzer/base/alloc.h"
#include "analyzer/base/name_ids.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/formats.h"
#include "preload/common/compiler.h"

enum {
    NS_PER_US = 1000,
    /* Above every real pid. It is added to a pid for each other host. */
    PID_LIMIT = 1 << 22,
    /* Samples this close together are one slice. */
    JOINED_US = 100,
};

/* In whole microseconds, so that no rounding can break the nesting of slices. */
struct span {
    uint64_t start;
    uint64_t end;
};

struct sample {
    const struct profile_entry *entry;
    struct span span;
};

struct trace {
    const struct profile *profile;
    struct json json;
    struct name_ids hosts;
    int64_t pid; /* of the events that are being written */
    int64_t tid;
};

static void begin_event(struct trace *trace, const char *phase, const char *name)
{
    json_begin_object(&trace->json, NULL);
    json_string(&trace->json, "ph", phase);
    json_escaped_string(&trace->json, "name", name);
    json_integer(&trace->json, "pid", trace->pid);
    json_integer(&trace->json, "tid", trace->tid);
}

/* `key` may be NULL. */
static void end_event(struct trace *trace, const char *category, uint64_t time, const char *key,
                      const char *value)
{
    json_string(&trace->json, "cat", category);
    json_integer(&trace->json, "ts", (int64_t)time);
    json_begin_object(&trace->json, "args");
    if (key)
        json_escaped_string(&trace->json, key, value);
    json_end_object(&trace->json);
    json_end_object(&trace->json);
}

static void write_name(struct trace *trace, const char *kind, const char *name)
{
    begin_event(trace, "M", kind);
    end_event(trace, "__metadata", 0, "name", name);
}

static void begin_slice(struct trace *trace, const char *name, struct span span)
{
    begin_event(trace, "X", name);
    json_integer(&trace->json, "dur", (int64_t)(span.end - span.start));
}

static void write_code(struct trace *trace, const struct sample *samples, size_t count)
{
    const struct profile *profile = trace->profile;
    for (size_t i = 0; i < count;) {
        const struct profile_entry *entry = samples[i].entry;
        struct span span = samples[i].span;
        bool is_wait = entry->flags & SAMPLE_WAITING;
        const struct function *leaf = profile->nodes[entry->stack].frame->function;
        const struct frame *user = profile->nodes[profile_user_leaf(profile, entry->stack)].frame;
        for (i++; i < count && samples[i].entry->stack == entry->stack &&
                  samples[i].span.start <= span.end + JOINED_US;
             i++)
            span.end = samples[i].span.end;
        AUTO_FREE char *place =
            user->file ? xasprintf("%s (%s:%u)", user->function->name, user->file, user->line)
                       : xstrdup(user->function->name);
        begin_slice(trace, leaf->name, span);
        end_event(trace, is_wait ? "wait" : "cpu", span.start, "in", place);
    }
}

/* The region directly inside `outer` that holds a sample, or 0. */
static uint32_t inner_region(const struct profile *profile, const struct sample *sample,
                             uint32_t outer)
{
    uint32_t region = sample->entry->region;
    while (region && profile->regions[region].parent != outer)
        region = profile->regions[region].parent;
    return region;
}

/* Writes each slice before those inside it, as readers need when two begin together. */
static void write_regions(struct trace *trace, const struct sample *samples, size_t count,
                          uint32_t outer, unsigned depth)
{
    const unsigned max_depth = 256;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t region = inner_region(trace->profile, &samples[first], outer);
        while (end < count && inner_region(trace->profile, &samples[end], outer) == region)
            end++;
        if (!region || depth == max_depth) {
            write_code(trace, samples + first, end - first);
            continue;
        }
        struct span span = {samples[first].span.start, samples[end - 1].span.end};
        begin_slice(trace, trace->profile->regions[region].name, span);
        end_event(trace, "region", span.start, "note",
                  "drawn from samples: its edges are approximate, and it may be several calls");
        write_regions(trace, samples + first, end - first, region, depth + 1);
    }
}

/* Each keeps its length, and ends at its time or else where the next begins. Drops empty ones. */
static size_t place_samples(struct sample *samples, size_t count, struct span life)
{
    uint64_t start_ns = life.end * NS_PER_US;
    for (size_t i = count; i-- > 0;) {
        const struct profile_entry *entry = samples[i].entry;
        uint64_t end_ns = MIN(entry->time_ns, start_ns);
        start_ns = SATURATING_SUB(end_ns, weight_round(entry->weight));
        samples[i].span = (struct span){MAX(start_ns / NS_PER_US, life.start), end_ns / NS_PER_US};
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (samples[i].span.start < samples[i].span.end)
            samples[kept++] = samples[i];
    }
    return kept;
}

static void write_thread(struct trace *trace, const struct profile_thread *thread,
                         struct sample *samples, size_t count)
{
    const struct profile *profile = trace->profile;
    const struct profile_process *process = &profile->processes[thread->process];
    const struct dump_header *header = &process->dump->header;
    uint64_t start_ns = thread->is_main ? process->start_ns : thread->facts->start_ns;
    uint64_t end_ns = MIN(thread->is_main ? DUMP_NEVER : thread->facts->end_ns, process->end_ns);
    struct span life = {MAX(start_ns, profile_begin_ns(profile)) / NS_PER_US,
                        MIN(end_ns, filter_end_ns(&profile->query.filter)) / NS_PER_US};
    if (!thread->is_selected || !thread->facts->tid || life.end < life.start)
        return;
    trace->pid = header->pid + (int64_t)(name_id(&trace->hosts, header->host) - 1) * PID_LIMIT;
    trace->tid = thread->facts->tid;
    write_name(trace, "process_name", process->program);
    write_name(trace, "thread_name", thread->name);
    begin_slice(trace, thread->is_main ? process->program : thread->name, life);
    end_event(trace, thread->is_main ? "process" : "thread", life.start,
              thread->is_main ? "command" : NULL, process->command);
    write_regions(trace, samples, place_samples(samples, count, life), 0, 0);
}

static int compare_samples(const void *left, const void *right)
{
    const struct profile_entry *a = ((const struct sample *)left)->entry;
    const struct profile_entry *b = ((const struct sample *)right)->entry;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a, b);
}

void chrome_prepare(struct query *query)
{
    query->metrics = METRIC_BIT(METRIC_CPU) | METRIC_BIT(METRIC_WALL);
    query->bucket_ns = 1;
}

void chrome_write(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    bool has_waits = profile->gathered & METRIC_BIT(METRIC_WALL) &&
                     profile->query.required != METRIC_BIT(METRIC_CPU);
    const struct profile_series *series = &profile->series[has_waits ? METRIC_WALL : METRIC_CPU];
    AUTO_FREE struct sample *samples = xcalloc(series->count, sizeof(*samples));
    for (size_t i = 0; i < series->count; i++)
        samples[i].entry = &series->entries[i];
    qsort(samples, series->count, sizeof(*samples), compare_samples);

    struct trace trace = {profile, .json = {.out = job->out, .compact = true}};
    json_begin_object(&trace.json, NULL);
    json_begin_array(&trace.json, "traceEvents");
    for (size_t thread = 0, end = 0; thread < profile->thread_count; thread++) {
        size_t first = end;
        while (end < series->count && samples[end].entry->thread == thread)
            end++;
        write_thread(&trace, &profile->threads[thread], samples + first, end - first);
    }
    json_end_array(&trace.json);
    json_end_object(&trace.json);
    name_ids_deinit(&trace.hosts);
}
