#include "analyzer/analyses/diagnose/relevance.h"

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/last_phase.h"
#include "analyzer/analyses/diagnose/sites.h"
#include "analyzer/analyses/memory/fault_owners.h"
#include "analyzer/base/alloc.h"
#include "analyzer/code/cfg_cache.h"
#include "analyzer/code/pass_through.h"
#include "analyzer/symbols/system_code.h"

/* Of a process's user time: with this much spent on making or using the data, that is its job. */
#define MIN_BUILDING_SHARE 0.25
/* The same for the lines that allocate and first touch the data, with their page faults. */
#define MIN_FILLING_SHARE 0.6
/* Of a process's CPU time: a last phase this long is more than printing a result. */
#define MIN_LAST_PHASE_SHARE 0.01
/* A site is a general pool if no one stack has this part of its blocks. */
#define MAX_POOL_STACK_PART 0.25
enum {
    /* A leak is at a line or two. Data that is being built grows at many. */
    MIN_BUILDING_SITES = 3,
    MIN_TOUCHES = 6,
    MIN_LAST_PHASE_SAMPLES = 3,
};

static enum metric metric_of(const struct finding *finding)
{
    switch (finding->kind) {
    case FINDING_REFAULT:
        return METRIC_FAULT_OWNERS;
    case FINDING_GROWTH:
        return METRIC_PEAK;
    case FINDING_UNTOUCHED:
        return METRIC_UNTOUCHED;
    case FINDING_MEASURED_WAIT:
        return METRIC_WALL;
    case FINDING_CONTENTION:
        return METRIC_LOCK_HOLDERS;
    default:
        return METRIC_CPU;
    }
}

/* For each node, whether its stack passes through the line. The caller frees it. */
static bool *mark_below(const struct profile *profile, const struct frame *line)
{
    bool *marks = xcalloc(profile->node_count, sizeof(*marks));
    for (size_t i = 1; i < profile->node_count; i++)
        marks[i] =
            marks[profile->nodes[i].parent] || frame_same_line(profile->nodes[i].frame, line);
    return marks;
}

static void find_process(const struct profile *profile, struct finding *finding, enum metric metric)
{
    const struct profile_series *series = &profile->series[metric];
    AUTO_FREE bool *is_below = mark_below(profile, finding->frame);
    AUTO_FREE double *sums = xcalloc(profile->process_count, sizeof(*sums));
    for (size_t i = 0; i < series->count; i++) {
        const struct profile_entry *entry = &series->entries[i];
        if (is_below[entry->stack])
            sums[profile->threads[entry->thread].process] += entry->weight.value;
    }
    double most = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        finding->process_count += sums[i] > 0;
        if (sums[i] > most) {
            most = sums[i];
            finding->process = &profile->processes[i];
        }
    }
}

void findings_find_processes(const struct profile *profile, struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (profile->totals.process_count == 1) {
            finding->process = profile_first_process(profile);
            finding->process_count = 1;
        } else if (finding->frame) {
            find_process(profile, finding, metric_of(finding));
            /* A mapping is in no heap metric. */
            if (!finding->process)
                find_process(profile, finding, METRIC_FAULT_OWNERS);
        }
    }
}

bool finding_is_in_installed_code(const struct finding *finding)
{
    return finding->frame &&
           (finding->frame->is_system || is_installed_file(finding->frame->function->module->path));
}

/* A service, by contrast, is still running, was killed, or spent most of its life blocked. */
static bool ran_to_completion(const struct profile *profile, const struct profile_process *process)
{
    if (!process || process->dump->header.end == DUMP_END_NONE || profile_begin_ns(profile) ||
        profile->query.filter.to_ns)
        return false;
    double busy_ns = (double)usage_cpu_ns(&process->status.usage);
    for (size_t i = 0; i < process->dump->thread_count; i++)
        busy_ns += (double)process->dump->threads[i].runnable_ns;
    return 2 * busy_ns >= (double)(process->end_ns - process->start_ns);
}

static double user_time_below(const struct profile *profile, const struct frame *line)
{
    const struct profile_series *cpu = &profile->series[METRIC_CPU];
    AUTO_FREE bool *is_below = mark_below(profile, line);
    double ns = 0;
    for (size_t i = 0; i < cpu->count; i++) {
        const struct profile_entry *entry = &cpu->entries[i];
        bool is_code = profile->nodes[entry->stack].kind == NODE_CODE;
        if (is_below[entry->stack] && is_code && !(entry->flags & DUMP_SAMPLE_KERNEL))
            ns += entry->weight.value;
    }
    return ns;
}

/* Whether the site's function returns the block, as a constructor does. */
static bool is_in_constructor(const struct profile *profile, const struct site_line *site)
{
    const struct profile_node *node = &profile->nodes[site->node];
    const struct location *location = node->location;
    if (node->frame->is_inlined || !location->module->arch || location->module->is_script)
        return false;
    struct cfg_cache cfgs = {.symbols = profile->symbols};
    const struct function_cfg *cfg = cfg_cache_at(&cfgs, location->module, location->address);
    uint32_t call = cfg ? cfg_find(cfg, location->address) : NO_INDEX;
    bool returns = call != NO_INDEX && cfg_returns_block(cfg, call);
    cfg_cache_deinit(&cfgs);
    return returns;
}

static double time_accessing(const struct profile *profile, const struct frame *line)
{
    const struct profile_series *owners = &profile->series[METRIC_CPU_OWNERS];
    double ns = 0;
    for (size_t i = 0; i < owners->count; i++) {
        if (frame_same_line(blame_frame(profile, owners->entries[i].stack), line))
            ns += owners->entries[i].weight.value;
    }
    return ns;
}

/* The CPU time, user and kernel, below the line and below those that first touch its pages. */
static double time_filling(const struct profile *profile, const struct frame *line)
{
    struct line_numbers fillers = {0};
    line_numbers_add(&fillers, line);
    size_t count;
    AUTO_FREE struct stack_pair *pairs = fault_pairs(profile, BY_LINE, true, &count);
    for (size_t i = 0; i < count; i++) {
        const struct frame *toucher = blame_frame(profile, pairs[i].accessor);
        /* Without perf events, the toucher may be any line that was sampled in the kernel. */
        if (toucher && pairs[i].weight.total.samples >= MIN_TOUCHES &&
            frame_same_line(blame_frame(profile, pairs[i].owner), line))
            line_numbers_add(&fillers, toucher);
    }
    AUTO_FREE bool *is_below = xcalloc(profile->node_count, sizeof(*is_below));
    for (size_t i = 1; i < profile->node_count; i++)
        is_below[i] = is_below[profile->nodes[i].parent] ||
                      line_numbers_find(&fillers, profile->nodes[i].frame) != SIZE_MAX;
    const struct profile_series *cpu = &profile->series[METRIC_CPU];
    double ns = 0;
    for (size_t i = 0; i < cpu->count; i++)
        ns += is_below[cpu->entries[i].stack] ? cpu->entries[i].weight.value : 0;
    id_map_deinit(&fillers.ids);
    return ns;
}

static bool builds_data(const struct profile *profile, const struct finding *growth,
                        size_t growing_sites)
{
    if (!ran_to_completion(profile, growth->process))
        return false;
    const struct site_line *site = sites_find(profile, growth->frame);
    enum node_id maker =
        is_in_constructor(profile, site) ? profile->nodes[site->node].parent : site->node;
    double ns = user_time_below(profile, maker ? profile->nodes[maker].frame : growth->frame) +
                time_accessing(profile, growth->frame);
    double cpu_ns = (double)usage_cpu_ns(&growth->process->status.usage);
    struct weight last = last_phase_weight(profile, growth->process);
    return finding_is_in_installed_code(growth) || growing_sites >= MIN_BUILDING_SITES ||
           (double)site->node_blocks < MAX_POOL_STACK_PART * (double)site->total.recorded ||
           ns >= MIN_BUILDING_SHARE * cpu_ns ||
           time_filling(profile, growth->frame) >= MIN_FILLING_SHARE * cpu_ns ||
           (last.samples >= MIN_LAST_PHASE_SAMPLES && last.value >= MIN_LAST_PHASE_SHARE * cpu_ns);
}

/* System calls and waits stay, since a program's options and input often decide those. */
static bool needs_change_to_installed_code(const struct finding *finding)
{
    if (finding->kind == FINDING_POINTER_CHASE && language_runtime_of(finding->chase.module->path))
        return true;
    return finding_is_in_installed_code(finding) &&
           (finding->kind == FINDING_STRIDE || finding->kind == FINDING_POINTER_CHASE ||
            finding->kind == FINDING_REFAULT || finding->kind == FINDING_CHURN ||
            finding->kind == FINDING_UNTOUCHED);
}

void findings_keep_actionable(const struct profile *profile, struct findings *findings)
{
    size_t growing_sites = 0, kept = 0;
    for (size_t i = 0; i < findings->count; i++)
        growing_sites += findings->items[i].kind == FINDING_GROWTH;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->kind == FINDING_GROWTH && builds_data(profile, finding, growing_sites))
            findings->has_built_data = true;
        else if (needs_change_to_installed_code(finding))
            findings->installed_count++;
        else
            findings->items[kept++] = *finding;
    }
    findings->count = kept;
}
