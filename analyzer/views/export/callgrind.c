/* The Callgrind format, for KCachegrind and callgrind_annotate: one event for each metric. */
#include <inttypes.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/profile/row_tree.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/export/numbering.h"

/* What a line costs by itself, or through its calls to one function. */
struct cost {
    const struct frame *frame;
    const struct function *callee; /* or NULL */
    uint64_t samples;
    uint64_t values[METRIC_COUNT];
};

struct callgrind {
    const struct profile *profile;
    FILE *out;
    enum metric metrics[METRIC_COUNT];
    size_t metric_count;
    const struct row_node *by_function; /* for each node of the profile */
    struct cost *costs;
    size_t cost_capacity;
    struct numbering cost_keys;
    struct line_numbering sites;
    struct numbering modules; /* the names that were written, and so can be given by number */
    struct numbering files;
    struct numbering functions;
};

static struct cost *cost_at(struct callgrind *file, const struct frame *frame,
                            const struct function *callee)
{
    size_t index = numbering_of_key(&file->cost_keys, (uintptr_t)callee,
                                    line_numbering_of(&file->sites, frame), NULL);
    file->costs = array_reserve(file->costs, sizeof(*file->costs), index + 1, &file->cost_capacity);
    file->costs[index].frame = frame;
    file->costs[index].callee = callee;
    return &file->costs[index];
}

static struct row_node *nodes_by_function(const struct profile *profile)
{
    struct row_node *nodes = xcalloc(profile->node_count, sizeof(*nodes));
    for (size_t i = 1; i < profile->node_count; i++)
        nodes[i] = (struct row_node){profile->nodes[i].parent,
                                     .row = profile->nodes[i].frame->function->id + 1};
    row_nodes_mark_outermost(nodes, profile->node_count, symbols_function_count(profile->symbols));
    return nodes;
}

/*
 * Viewers add up the calls to a function for its inclusive cost. So only the outermost call of a
 * recursion carries a cost, and a sample counts once.
 */
static void add_metric(struct callgrind *file, size_t column)
{
    const struct profile *profile = file->profile;
    AUTO_FREE struct weight *self = profile_self_weights(profile, file->metrics[column]);
    AUTO_FREE struct weight *total = xcalloc(profile->node_count, sizeof(*total));
    double carry = 0;
    for (size_t i = profile->node_count - 1; i > 0; i--) {
        const struct profile_node *node = &profile->nodes[i];
        uint64_t value = round_carrying(self[i].value, &carry);
        weight_add(&total[i], (struct weight){(double)value, 0, .samples = self[i].samples});
        if (total[i].value == 0)
            continue;
        /* Even if that is 0: callgrind_annotate shows only the lines that have their own cost. */
        cost_at(file, node->frame, NULL)->values[column] += value;
        if (node->parent == 0)
            continue;
        weight_add(&total[node->parent], total[i]);
        struct cost *call =
            cost_at(file, profile->nodes[node->parent].frame, node->frame->function);
        call->samples += column == 0 ? total[i].samples : 0;
        call->values[column] += file->by_function[i].is_outermost ? weight_round(total[i]) : 0;
    }
}

/* By function, then the lines in its own file first, then by line. */
static int compare_costs(const void *left, const void *right)
{
    const struct frame *a = ((const struct cost *)left)->frame;
    const struct frame *b = ((const struct cost *)right)->frame;
    if (a->function != b->function)
        return a->function->id < b->function->id ? -1 : 1;
    int order = (b->file == b->function->file) - (a->file == a->function->file);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* A name always follows its number, so that one which starts with "(" is not read as a number. */
static void write_name(struct callgrind *file, const char *key, struct numbering *names,
                       const void *item, const char *name)
{
    size_t known = names->count;
    uint32_t number = numbering_of(names, item);
    if (number < known)
        fprintf(file->out, "%s=(%u)\n", key, number + 1);
    else
        text_print(file->out, "%s=(%u) %s\n", key, number + 1, name && *name ? name : "???");
}

static void write_function(struct callgrind *file, const struct function *function, bool is_callee)
{
    const struct module *module = function->module;
    write_name(file, is_callee ? "cob" : "ob", &file->modules, module, export_module_path(module));
    write_name(file, is_callee ? "cfi" : "fl", &file->files, function->file, function->file);
    write_name(file, is_callee ? "cfn" : "fn", &file->functions, function, function->name);
}

static void write_costs(struct callgrind *file)
{
    const struct function *function = NULL;
    const char *source = NULL;
    for (size_t i = 0; i < file->cost_keys.count; i++) {
        const struct cost *cost = &file->costs[i];
        if (cost->frame->function != function) {
            function = cost->frame->function;
            source = function->file;
            fputc('\n', file->out);
            write_function(file, function, false);
        }
        if (cost->frame->file != source) {
            source = cost->frame->file;
            write_name(file, "fi", &file->files, source, source);
        }
        if (cost->callee) {
            write_function(file, cost->callee, true);
            /* After a count of 0, the next line would be read as the caller's own cost. */
            fprintf(file->out, "calls=%" PRIu64 " %u\n", cost->samples ? cost->samples : 1,
                    cost->callee->line);
        }
        fprintf(file->out, "%u", cost->frame->line);
        for (size_t column = 0; column < file->metric_count; column++)
            fprintf(file->out, " %" PRIu64, cost->values[column]);
        fputc('\n', file->out);
    }
}

/* An event's name cannot hold a hyphen. */
static void write_event_name(FILE *out, enum metric metric)
{
    fputc(' ', out);
    for (const char *c = metric_table[metric].name; *c; c++)
        fputc(*c == '-' ? '_' : *c, out);
}

static void write_header(const struct callgrind *file)
{
    const struct profile *profile = file->profile;
    const struct profile_process *process = profile_first_process(profile);
    FILE *out = file->out;
    fprintf(out, "# callgrind format\nversion: 1\ncreator: profinj " PROFINJ_VERSION "\n");
    fprintf(out, "pid: %u\n", process->dump->header.pid);
    text_print(out, "cmd: %s\n", process->command);
    fputs("desc: Note: the counts of calls are counts of samples\n", out);
    for (size_t i = 0; i < profile->warnings.count; i++)
        text_print(out, "desc: Warning: %s\n", profile->warnings.items[i].text);
    fputs("positions: line\n", out);
    for (size_t i = 0; i < file->metric_count; i++) {
        const struct metric_info *metric = &metric_table[file->metrics[i]];
        fputs("event:", out);
        write_event_name(out, file->metrics[i]);
        fprintf(out, " : %s (%s)\n", metric->title, metric_unit_name(metric->unit));
    }
    fputs("events:", out);
    for (size_t i = 0; i < file->metric_count; i++)
        write_event_name(out, file->metrics[i]);
    fputs("\nsummary:", out);
    for (size_t i = 0; i < file->metric_count; i++)
        fprintf(out, " %" PRIu64, weight_round(profile->series[file->metrics[i]].total));
    fputc('\n', out);
}

void callgrind_write(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    AUTO_FREE struct row_node *by_function = nodes_by_function(profile);
    struct callgrind file = {.profile = profile, .out = job->out, .by_function = by_function};
    file.metric_count = export_metrics(profile, file.metrics);
    for (size_t column = 0; column < file.metric_count; column++)
        add_metric(&file, column);
    write_header(&file);
    if (file.costs) {
        qsort(file.costs, file.cost_keys.count, sizeof(*file.costs), compare_costs);
        write_costs(&file);
    }
    free(file.costs);
    numbering_deinit(&file.cost_keys);
    line_numbering_deinit(&file.sites);
    numbering_deinit(&file.modules);
    numbering_deinit(&file.files);
    numbering_deinit(&file.functions);
}
