/* pprof's profile.proto, gzipped: one sample type for each metric, with lines and labels. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/depth_limit.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/export/numbering.h"
#include "analyzer/views/export/protobuf.h"

/* The numbers of the fields, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,

    TYPE_NAME = 1,
    TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3,
    LABEL_UNIT = 4,

    FIELD_ID = 1, /* of a mapping, a location and a function */

    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,

    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_START_LINE = 5,
};

/* An id in the file is a number in these tables plus one. */
struct pprof {
    const struct profile *profile;
    const struct pprof_part *part; /* or NULL for all */
    struct protobuf message;
    enum metric metrics[METRIC_COUNT];
    size_t metric_count;
    struct string_table strings;
    struct numbering locations; /* of the node of the innermost frame */
    struct numbering functions; /* of a frame: a line has no file but its function's */
    struct numbering modules;
    struct depth_limit limit;
};

static void put_number(struct pprof *pprof, unsigned field, uint64_t number)
{
    protobuf_number(&pprof->message, field, number);
}

static void put_string(struct pprof *pprof, unsigned field, const char *text)
{
    put_number(pprof, field, string_table_number(&pprof->strings, text ? text : ""));
}

static void put_type(struct pprof *pprof, unsigned field, enum metric metric, const char *name)
{
    static const char *const units[] = {[METRIC_UNIT_NS] = "nanoseconds",
                                        [METRIC_UNIT_BYTES] = "bytes",
                                        [METRIC_UNIT_COUNT] = "count"};
    size_t type = protobuf_begin(&pprof->message, field);
    put_string(pprof, TYPE_NAME, name);
    put_string(pprof, TYPE_UNIT, units[metric_table[metric].unit]);
    protobuf_end(&pprof->message, type);
}

static void put_text_label(struct pprof *pprof, const char *key, const char *text)
{
    size_t label = protobuf_begin(&pprof->message, SAMPLE_LABEL);
    put_string(pprof, LABEL_KEY, key);
    put_string(pprof, LABEL_TEXT, text);
    protobuf_end(&pprof->message, label);
}

static void put_number_label(struct pprof *pprof, const char *key, uint64_t number)
{
    size_t label = protobuf_begin(&pprof->message, SAMPLE_LABEL);
    put_string(pprof, LABEL_KEY, key);
    put_number(pprof, LABEL_NUMBER, number);
    /* pprof drops a 0 that has no unit. */
    put_string(pprof, LABEL_UNIT, key);
    protobuf_end(&pprof->message, label);
}

static void put_labels(struct pprof *pprof, const struct profile_entry *entry)
{
    const struct profile *profile = pprof->profile;
    const struct profile_thread *thread = &profile->threads[entry->thread];
    const struct profile_process *process = &profile->processes[thread->process];
    const struct dump_header *header = &process->dump->header;
    /* A store makes a series of each set of labels, so it gets only a few. */
    if (pprof->part) {
        put_text_label(pprof, "program", process->program);
        return;
    }
    put_text_label(pprof, "thread", thread->name);
    put_text_label(pprof, "process", process->name);
    put_text_label(pprof, "host", header->host);
    put_number_label(pprof, "tid", thread->facts->tid);
    put_number_label(pprof, "pid", header->pid);
    if (header->rank >= 0)
        put_number_label(pprof, "rank", header->rank);
    if (entry->region)
        put_text_label(pprof, "region", profile->regions[entry->region].name);
    if (entry->flags & DUMP_SAMPLE_KERNEL)
        put_text_label(pprof, "mode", "kernel");
}

/* The node that this one is inlined into, or NULL. */
static const struct profile_node *inlined_into(const struct profile *profile,
                                               const struct profile_node *node)
{
    const struct profile_node *parent = &profile->nodes[node->parent];
    return node->frame->is_inlined && parent->location == node->location ? parent : NULL;
}

static void put_location_id(struct pprof *pprof, const struct profile_node *node)
{
    protobuf_varint(&pprof->message,
                    numbering_of_key(&pprof->locations, (uintptr_t)node->frame, 0, node) + 1);
}

static void put_stack(struct pprof *pprof, enum node_id leaf)
{
    size_t list = protobuf_begin(&pprof->message, SAMPLE_LOCATIONS);
    for (enum node_id stack = leaf; stack;) {
        if (depth_limit_skips(&pprof->limit, leaf, &stack))
            put_location_id(pprof, &pprof->limit.skipped);
        const struct profile_node *node = &pprof->profile->nodes[stack];
        put_location_id(pprof, node);
        for (; node; node = inlined_into(pprof->profile, node))
            stack = node->parent;
    }
    protobuf_end(&pprof->message, list);
}

static bool is_in_part(const struct pprof *pprof, enum metric metric, uint32_t thread)
{
    if (!pprof->part)
        return true;
    const struct profile *profile = pprof->profile;
    const struct profile_process *process = &profile->processes[profile->threads[thread].process];
    const struct dump_header *header = &process->dump->header, *wanted = pprof->part->header;
    /* What a process had not freed at its end is in use no longer. */
    bool is_gone = !process->is_running && process->end_ns < profile->query.filter.to_ns;
    return header->rank == wanted->rank && strcmp(header->host, wanted->host) == 0 &&
           !(metric == METRIC_LIVE && is_gone);
}

/* The entries of all metrics that agree in their stack and labels make one sample. */
static void put_samples(struct pprof *pprof)
{
    struct numbering samples = {0};
    AUTO_FREE uint64_t *values = NULL;
    size_t capacity = 0;
    size_t width = pprof->metric_count;
    for (size_t column = 0; column < width; column++) {
        const struct profile_series *series = &pprof->profile->series[pprof->metrics[column]];
        double carry = 0;
        for (size_t i = 0; i < series->count; i++) {
            const struct profile_entry *entry = &series->entries[i];
            if (!is_in_part(pprof, pprof->metrics[column], entry->thread))
                continue;
            size_t row =
                numbering_of_key(&samples, (uint64_t)entry->stack << 32 | entry->thread,
                                 entry->region << 1 | !!(entry->flags & DUMP_SAMPLE_KERNEL), entry);
            values = array_reserve(values, sizeof(*values), (row + 1) * width, &capacity);
            values[row * width + column] += round_carrying(entry->weight.value, &carry);
        }
    }
    for (size_t row = 0; values && row < samples.count; row++) {
        const struct profile_entry *entry = samples.items[row];
        size_t sample = protobuf_begin(&pprof->message, PROFILE_SAMPLE);
        put_stack(pprof, entry->stack);
        size_t list = protobuf_begin(&pprof->message, SAMPLE_VALUES);
        for (size_t column = 0; column < width; column++)
            protobuf_varint(&pprof->message, values[row * width + column]);
        protobuf_end(&pprof->message, list);
        put_labels(pprof, entry);
        protobuf_end(&pprof->message, sample);
    }
    numbering_deinit(&samples);
}

static void put_location(struct pprof *pprof, size_t number)
{
    const struct profile_node *node = pprof->locations.items[number];
    size_t location = protobuf_begin(&pprof->message, PROFILE_LOCATION);
    put_number(pprof, FIELD_ID, number + 1);
    put_number(pprof, LOCATION_MAPPING, numbering_of(&pprof->modules, node->location->module) + 1);
    put_number(pprof, LOCATION_ADDRESS, node->location->address);
    for (; node; node = inlined_into(pprof->profile, node)) {
        const struct frame *frame = node->frame;
        size_t line = protobuf_begin(&pprof->message, LOCATION_LINE);
        uint32_t function =
            numbering_of_key(&pprof->functions, (uintptr_t)frame->file, frame->function->id, frame);
        put_number(pprof, LINE_FUNCTION, function + 1);
        put_number(pprof, LINE_NUMBER, frame->line);
        protobuf_end(&pprof->message, line);
    }
    protobuf_end(&pprof->message, location);
}

static void put_function(struct pprof *pprof, size_t number)
{
    const struct frame *frame = pprof->functions.items[number];
    size_t function = protobuf_begin(&pprof->message, PROFILE_FUNCTION);
    put_number(pprof, FIELD_ID, number + 1);
    put_string(pprof, FUNCTION_NAME, frame->function->name);
    put_string(pprof, FUNCTION_FILE, frame->file);
    if (frame->file == frame->function->file)
        put_number(pprof, FUNCTION_START_LINE, frame->function->line);
    protobuf_end(&pprof->message, function);
}

/* pprof takes the addresses of a mapping that spans everything as the file's own. */
static void put_mapping(struct pprof *pprof, size_t number)
{
    const struct module *module = pprof->modules.items[number];
    size_t mapping = protobuf_begin(&pprof->message, PROFILE_MAPPING);
    put_number(pprof, FIELD_ID, number + 1);
    put_number(pprof, MAPPING_LIMIT, UINT64_MAX);
    put_string(pprof, MAPPING_FILE, export_module_path(module));
    put_string(pprof, MAPPING_BUILD_ID, module->build_id);
    /* These keep pprof from looking the addresses up again. */
    for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINE_FRAMES; has++)
        put_number(pprof, has, true);
    protobuf_end(&pprof->message, mapping);
}

static const char *type_name(const struct pprof *pprof, size_t index)
{
    return pprof->part ? pprof->part->kind->types[index].name
                       : metric_table[pprof->metrics[index]].name;
}

static void put_facts(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    const struct filter *filter = &profile->query.filter;
    const struct profile_process *process = profile_first_process(profile);
    uint64_t begin_ns = profile_begin_ns(profile);
    uint64_t end_ns =
        filter->to_ns && filter->to_ns < profile->end_ns ? filter->to_ns : profile->end_ns;
    for (size_t i = 0; i < pprof->metric_count; i++)
        put_type(pprof, PROFILE_SAMPLE_TYPE, pprof->metrics[i], type_name(pprof, i));
    enum metric metric = pprof->part ? pprof->metrics[0] : profile->metric;
    const char *name = pprof->part ? type_name(pprof, 0) : metric_table[metric].name;
    put_string(pprof, PROFILE_DEFAULT_TYPE, name);
    put_number(pprof, PROFILE_TIME, profile->start_realtime_ns + begin_ns);
    put_number(pprof, PROFILE_DURATION, end_ns > begin_ns ? end_ns - begin_ns : 0);
    put_type(pprof, PROFILE_PERIOD_TYPE, metric,
             pprof->part ? pprof->part->kind->period_name : name);
    put_number(pprof, PROFILE_PERIOD,
               metric_table[metric].unit == METRIC_UNIT_NS ? export_interval_ns(profile) : 1);
    /* A command line may hold a password, so it is not sent to a server. */
    if (pprof->part)
        return;
    put_string(pprof, PROFILE_COMMENT, process->command);
    for (size_t i = 0; i < profile->warnings.count; i++) {
        AUTO_FREE char *comment = xasprintf("warning: %s", profile->warnings.items[i].text);
        put_string(pprof, PROFILE_COMMENT, comment);
    }
}

/* The first mapping is taken for the program. */
static void number_programs_first(struct pprof *pprof)
{
    for (size_t i = 1; i < pprof->profile->node_count; i++) {
        const struct module *module = pprof->profile->nodes[i].location->module;
        if (module->is_program)
            numbering_of(&pprof->modules, module);
    }
}

static bool write_profile(const struct profile *profile, const struct pprof_part *part, FILE *out)
{
    struct pprof pprof = {.profile = profile, .part = part};
    pprof.metric_count = part ? 0 : export_metrics(profile, pprof.metrics);
    for (size_t i = 0; part && part->kind->types[i].name; i++)
        pprof.metrics[pprof.metric_count++] = part->kind->types[i].metric;
    uint32_t metrics = 0;
    for (size_t i = 0; i < pprof.metric_count; i++)
        metrics |= METRIC_BIT(pprof.metrics[i]);
    depth_limit_init(&pprof.limit, profile, metrics);
    string_table_number(&pprof.strings, "");
    number_programs_first(&pprof);

    /* Each step numbers what the next one describes. */
    put_facts(&pprof);
    put_samples(&pprof);
    for (size_t i = 0; i < pprof.locations.count; i++)
        put_location(&pprof, i);
    for (size_t i = 0; i < pprof.functions.count; i++)
        put_function(&pprof, i);
    for (size_t i = 0; i < pprof.modules.count; i++)
        put_mapping(&pprof, i);
    for (size_t i = 0; i < pprof.strings.count; i++)
        protobuf_text(&pprof.message, PROFILE_STRING, pprof.strings.escaped[i]);
    protobuf_write_gzip(&pprof.message, out);
    bool has_samples = pprof.locations.count > 0;

    depth_limit_deinit(&pprof.limit);
    protobuf_deinit(&pprof.message);
    string_table_deinit(&pprof.strings);
    numbering_deinit(&pprof.locations);
    numbering_deinit(&pprof.functions);
    numbering_deinit(&pprof.modules);
    return has_samples;
}

void pprof_write(const struct export_job *job)
{
    write_profile(job->profile, NULL, job->out);
}

bool pprof_write_part(const struct profile *profile, const struct pprof_part *part, FILE *out)
{
    return write_profile(profile, part, out);
}
