#include "analyzer/analyses/diagnose/last_phase.h"

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/analyses/diagnose/sites.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/patterns.h"
#include "analyzer/profile/samples.h"
#include "preload/common/compiler.h"

/* The samples of a stack or a line. */
struct span {
    uint64_t first_ns;
    uint64_t last_ns;
    struct weight weight;
};

struct last_phases {
    struct loader *loader;
    struct span *by_stack; /* of the process being replayed */
    struct weight *by_process;
    size_t capacity;
};

static void span_add(struct span *sum, struct span part)
{
    sum->first_ns = sum->weight.value ? MIN(sum->first_ns, part.first_ns) : part.first_ns;
    sum->last_ns = MAX(sum->last_ns, part.last_ns);
    weight_add(&sum->weight, part.weight);
}

static void last_phases_begin(void *state, struct profile_process *process)
{
    struct last_phases *phases = state;
    phases->by_stack = xcalloc(process->dump->node_count, sizeof(*phases->by_stack));
}

static void last_phases_record(void *state, const struct record *record)
{
    struct last_phases *phases = state;
    const struct sample_context *context = &record->context;
    if (context->stack &&
        !(context->flags & (DUMP_SAMPLE_KERNEL | DUMP_SAMPLE_REMAINDER | DUMP_SAMPLE_PROFILER)))
        span_add(&phases->by_stack[context->stack],
                 (struct span){context->time_ns, context->time_ns, record_weight(record)});
}

static bool is_freeing(const struct profile *profile, enum node_id stack)
{
    static const char *const names[] = {"*::~*", "~*", "*free", "operator delete*", NULL};
    const int most_frames = 64;
    for (int i = 0; stack && i < most_frames; i++, stack = profile->nodes[stack].parent) {
        if (name_matches(profile->nodes[stack].frame->function->name, names))
            return true;
    }
    return false;
}

/* When the process last ran a line of the first half of its life. */
static uint64_t end_of_first_lines(const struct span *lines, size_t count,
                                   const struct profile_process *process)
{
    uint64_t middle_ns = process->start_ns + (process->end_ns - process->start_ns) / 2;
    uint64_t end_ns = middle_ns;
    for (size_t i = 0; i < count; i++) {
        if (lines[i].first_ns <= middle_ns)
            end_ns = MAX(end_ns, lines[i].last_ns);
    }
    return end_ns;
}

static struct weight find_last_phase(const struct last_phases *phases,
                                     const struct profile_process *process)
{
    const struct profile *profile = loader_profile(phases->loader);
    size_t count = process->dump->node_count;
    AUTO_FREE struct span *lines = xcalloc(count, sizeof(*lines));
    AUTO_FREE enum node_id *nodes = xcalloc(count, sizeof(*nodes));
    AUTO_FREE size_t *line_of = xcalloc(count, sizeof(*line_of));
    struct line_numbers numbers = {0};
    for (size_t i = 1; i < count; i++) {
        enum node_id node =
            phases->by_stack[i].weight.value ? loader_node(phases->loader, METRIC_CPU, i) : 0;
        const struct frame *frame = blame_frame(profile, node);
        if (!frame)
            continue;
        nodes[i] = node;
        line_of[i] = line_numbers_add(&numbers, frame);
        span_add(&lines[line_of[i]], phases->by_stack[i]);
    }
    uint64_t start_ns = end_of_first_lines(lines, numbers.count, process);
    id_map_deinit(&numbers.ids);
    struct weight sum = {0};
    for (size_t i = 1; i < count; i++) {
        if (nodes[i] && lines[line_of[i]].first_ns > start_ns && !is_freeing(profile, nodes[i]))
            weight_add(&sum, phases->by_stack[i].weight);
    }
    return sum;
}

/* Only `growth` asks, so the work is spared where no line can have that finding. */
static bool has_large_site(const struct profile *profile)
{
    size_t count;
    const struct site_line *sites = sites_list(profile, &count);
    for (size_t i = 0; i < count; i++) {
        if (sites[i].step_ns && sites[i].peak_bytes >= MIN_GROWTH_BYTES)
            return true;
    }
    return false;
}

static void last_phases_end(void *state, struct profile_process *process)
{
    struct last_phases *phases = state;
    const struct profile *profile = loader_profile(phases->loader);
    size_t index = process - profile->processes;
    phases->by_process =
        array_reserve(phases->by_process, sizeof(struct weight), index + 1, &phases->capacity);
    phases->by_process[index] =
        has_large_site(profile) ? find_last_phase(phases, process) : (struct weight){0};
    free(phases->by_stack);
}

static void *last_phases_create(struct loader *loader)
{
    struct last_phases *phases = xcalloc(1, sizeof(*phases));
    phases->loader = loader;
    return phases;
}

static void last_phases_destroy(void *state)
{
    struct last_phases *phases = state;
    free(phases->by_process);
    free(phases);
}

const struct observer last_phase_observer = {
    .kinds = KIND_BIT(DUMP_CPU),
    .takes_any_order = true,
    .needs = {&sites_observer},
    .create = last_phases_create,
    .begin = last_phases_begin,
    .record = last_phases_record,
    .end = last_phases_end,
    .destroy = last_phases_destroy,
};

struct weight last_phase_weight(const struct profile *profile,
                                const struct profile_process *process)
{
    const struct last_phases *phases = profile_observer(profile, &last_phase_observer);
    size_t index = process - profile->processes;
    return index < phases->capacity ? phases->by_process[index] : (struct weight){0};
}
