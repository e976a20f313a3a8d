/*
 * The findings `imbalance` and `serial-phase`. They compare the CPU time that threads or ranks
 * spent on work, without their waits. Unlike the waits, that does not depend on the load of the
 * machine, or on whether the runtime spins or sleeps.
 */
#include <math.h>
#include <string.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/base/alloc.h"
#include "analyzer/code/cfg_cache.h"
#include "analyzer/profile/barriers.h"

/* The slowest must have this many times the mean; more if the samples may be biased. */
#define MIN_RATIO 1.2
#define MIN_BIASED_RATIO 1.4
#define MIN_SERIAL_SHARE 0.5
/* With less of its work in regions, a program is not taken for a parallel one. */
#define MIN_PARALLEL_SHARE 0.15

struct work {
    const struct profile_entry *entry;
    const struct profile_node *region; /* the outermost OpenMP region of its stack, or NULL */
};

struct works {
    struct work *items; /* by process, as the entries are */
    size_t count;
};

/* A thread that starts OpenMP regions, and its workers; or the busiest thread of each rank. */
struct team {
    uint32_t *threads;
    size_t size;
    size_t capacity;
};

struct search {
    const struct profile *profile;
    struct findings *findings;
    struct cfg_cache cfg_cache;
    struct weight *by_thread; /* scratch */
};

static bool is_region(const struct function *function)
{
    return function_owner_length(function) != strlen(function->name);
}

/* Work is time in code, outside barriers and outside MPI. */
static struct works works_create(const struct profile *profile)
{
    const struct profile_series *cpu = &profile->series[METRIC_CPU];
    struct works works = {xcalloc(cpu->count, sizeof(*works.items)), 0};
    AUTO_FREE bool *is_in_mpi = xcalloc(profile->node_count, sizeof(*is_in_mpi));
    AUTO_FREE const struct profile_node **regions = xcalloc(profile->node_count, sizeof(*regions));
    for (size_t i = 1; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        is_in_mpi[i] = is_in_mpi[node->parent] || mpi_call_name(node->frame->function);
        regions[i] = regions[node->parent];
        if (!regions[i] && is_region(node->frame->function))
            regions[i] = node;
    }
    for (size_t i = 0; i < cpu->count; i++) {
        enum node_id stack = cpu->entries[i].stack;
        if (profile->nodes[stack].kind == NODE_CODE && !is_in_mpi[stack])
            works.items[works.count++] = (struct work){&cpu->entries[i], regions[stack]};
    }
    return works;
}

static struct imbalance_finding split_of(const struct search *search, const struct team *team)
{
    struct imbalance_finding split = {.members = team->size, .min_ns = INFINITY};
    for (size_t i = 0; i < team->size; i++) {
        struct weight weight = search->by_thread[team->threads[i]];
        weight_add(&split.total, weight);
        split.min_ns = fmin(split.min_ns, weight.value);
        if (!split.slowest || weight.value > split.max.value) {
            split.slowest = &search->profile->threads[team->threads[i]];
            split.max = weight;
        }
    }
    split.saving_ns = split.max.value - split.total.value / (double)team->size;
    return split;
}

/* The largest of n estimates lies about sqrt(2 ln n) standard errors above their mean by chance. */
static bool is_uneven(const struct imbalance_finding *split)
{
    double n = (double)split->members;
    double variance = split->max.variance * (1 - 2 / n) + split->total.variance / (n * n);
    double ratio = weight_is_biased(split->total) ? MIN_BIASED_RATIO : MIN_RATIO;
    return split->max.samples >= MIN_SAMPLES &&
           split->max.value >= ratio * split->total.value / n &&
           split->saving_ns > (2 + sqrt(2 * log(n))) * sqrt(variance);
}

static bool is_worker(const struct profile *profile, const struct profile_thread *thread)
{
    for (enum node_id at = thread->creator_stack; at; at = profile->nodes[at].parent) {
        const struct profile_node *node = &profile->nodes[at];
        if (module_is_openmp_runtime(node->location->module))
            return true;
        if (is_region(node->frame->function))
            break;
    }
    return false;
}

/* Empty if workers came and went, since it is then unknown which of them ran together. */
static struct team team_of(const struct profile *profile, uint32_t master)
{
    const struct profile_process *process = &profile->processes[profile->threads[master].process];
    struct team team = {0};
    *ARRAY_PUSH(team.threads, team.size, team.capacity) = master;
    uint64_t first_end = UINT64_MAX, last_start = 0;
    for (size_t i = 1; i < process->dump->thread_count; i++) {
        uint32_t index = process->first_thread + i;
        const struct profile_thread *thread = &profile->threads[index];
        if (index == master || thread->creator != master || !is_worker(profile, thread))
            continue;
        *ARRAY_PUSH(team.threads, team.size, team.capacity) = index;
        first_end = thread->facts->end_ns < first_end ? thread->facts->end_ns : first_end;
        last_start = thread->facts->start_ns > last_start ? thread->facts->start_ns : last_start;
    }
    team.size = first_end < last_start ? 0 : team.size;
    return team;
}

static bool shares_work_on_demand(struct search *search, const struct function_cfg *cfg)
{
    static const char *const calls[] = {"GOMP_loop_*dynamic*",
                                        "GOMP_loop_*guided*",
                                        "GOMP_loop_*runtime*",
                                        "GOMP_task*",
                                        "__kmpc_dispatch*",
                                        "__kmpc_*task*",
                                        NULL};
    for (uint32_t i = 0; cfg && i < cfg->operation_count; i++) {
        const struct operation *call = &cfg->operations[i];
        if (call->opcode != OP_CALL || !call->target)
            continue;
        const struct location *callee =
            symbols_lookup(search->profile->symbols, cfg->module, call->target);
        if (name_matches(callee->frames->function->name, calls))
            return true;
    }
    return false;
}

/*
 * Under a dynamic schedule, a thread that shares its core takes less work and is not early. So the
 * split must also be uneven when each thread's time is stretched by its waits for a CPU.
 */
static bool is_uneven_in_elapsed_time(const struct search *search, const struct team *team,
                                      const struct profile_thread *slowest)
{
    double sum_ns = 0, slowest_ns = 0;
    for (size_t i = 0; i < team->size; i++) {
        const struct profile_thread *thread = &search->profile->threads[team->threads[i]];
        if (thread->facts->end_ns == DUMP_NEVER)
            return false;
        double ns = search->by_thread[team->threads[i]].value *
                    (1 + (double)thread->facts->runnable_ns / fmax((double)thread->cpu_ns, 1));
        sum_ns += ns;
        slowest_ns = thread == slowest ? ns : slowest_ns;
    }
    return slowest_ns >= MIN_BIASED_RATIO * sum_ns / (double)team->size;
}

/* The entry of a region's function has the line of its directive. */
static const struct frame *region_frame(struct search *search, const struct profile_node *region,
                                        const struct function_cfg *cfg)
{
    if (!cfg || cfg->operation_count == 0)
        return region->frame;
    const struct location *entry =
        symbols_lookup(search->profile->symbols, cfg->module, cfg->operations[0].address);
    const struct frame *frame = &entry->frames[entry->frame_count - 1];
    return frame->line ? frame : region->frame;
}

/* In a run of many processes, a line is reported once, for the process where it costs most. */
static void add_finding(struct search *search, enum finding_kind kind, const struct frame *frame,
                        double share, struct imbalance_finding split)
{
    for (size_t i = 0; i < search->findings->count; i++) {
        struct finding *other = &search->findings->items[i];
        if (other->kind != kind || !frame_same_line(other->frame, frame))
            continue;
        if (split.saving_ns > other->imbalance.saving_ns) {
            other->share = share;
            other->imbalance = split;
        }
        return;
    }
    findings_add(search->findings, kind, frame, share)->imbalance = split;
}

static const struct function *region_function(const struct work *work)
{
    return work->region ? work->region->frame->function : NULL;
}

/* The split of one region, or with NULL of the work outside all regions. */
static struct imbalance_finding split_region(struct search *search, struct works works,
                                             const struct team *team, const struct function *region)
{
    for (size_t i = 0; i < team->size; i++)
        search->by_thread[team->threads[i]] = (struct weight){0};
    for (const struct work *work = works.items; work < works.items + works.count; work++) {
        if (region_function(work) == region)
            weight_add(&search->by_thread[work->entry->thread], work->entry->weight);
    }
    return split_of(search, team);
}

/* The line with the greatest sum, where `factors` gives each thread's part in it. */
static const struct frame *heaviest_line(const struct profile *profile, struct works works,
                                         const double *factors, bool skips_regions)
{
    AUTO_FREE double *sums = xcalloc(works.count, sizeof(*sums));
    AUTO_FREE const struct frame **frames = xcalloc(works.count, sizeof(*frames));
    struct line_numbers numbers = {0};
    for (const struct work *work = works.items; work < works.items + works.count; work++) {
        const struct frame *frame = blame_frame(profile, work->entry->stack);
        if (!frame || (skips_regions && work->region))
            continue;
        size_t line = line_numbers_add(&numbers, frame);
        frames[line] = frame;
        sums[line] += factors[work->entry->thread] * work->entry->weight.value;
    }
    size_t best = 0;
    for (size_t i = 1; i < numbers.count; i++)
        best = sums[i] > sums[best] ? i : best;
    const struct frame *frame = numbers.count ? frames[best] : NULL;
    id_map_deinit(&numbers.ids);
    return frame;
}

static void judge_region(struct search *search, struct works works, const struct team *team,
                         const struct profile_node *region, double path_ns)
{
    struct imbalance_finding split = split_region(search, works, team, region->frame->function);
    if (!is_uneven(&split) || split.saving_ns < MIN_SHARE * path_ns)
        return;
    const struct function_cfg *cfg =
        cfg_cache_at(&search->cfg_cache, region->location->module, region->location->address);
    split.is_dynamic = shares_work_on_demand(search, cfg);
    if (!split.is_dynamic || is_uneven_in_elapsed_time(search, team, split.slowest))
        add_finding(search, FINDING_IMBALANCE, region_frame(search, region, cfg),
                    split.saving_ns / path_ns, split);
}

/* The critical path is the work outside regions, plus that of each region's slowest thread. */
static void judge_team(struct search *search, struct works works, const struct team *team)
{
    AUTO_FREE const struct profile_node **regions = xcalloc(works.count, sizeof(*regions));
    struct id_map ids = {0};
    for (const struct work *work = works.items; work < works.items + works.count; work++) {
        if (work->region)
            regions[id_map_intern(&ids, (uintptr_t)region_function(work), 0) - 1] = work->region;
    }
    size_t count = ids.count;
    id_map_deinit(&ids);

    struct imbalance_finding serial = split_region(search, works, team, NULL);
    double path_ns = serial.max.value, parallel_ns = 0;
    for (size_t i = 0; i < count; i++) {
        struct imbalance_finding split =
            split_region(search, works, team, regions[i]->frame->function);
        path_ns += split.max.value;
        parallel_ns += split.total.value;
    }
    for (size_t i = 0; i < count; i++)
        judge_region(search, works, team, regions[i], path_ns);

    const struct profile *profile = search->profile;
    if (!is_uneven(&serial) || serial.max.value < MIN_SERIAL_SHARE * path_ns ||
        parallel_ns < MIN_PARALLEL_SHARE * (parallel_ns + serial.total.value) ||
        serial.max.value < 0.9 * serial.total.value)
        return;
    AUTO_FREE double *factors = xcalloc(profile->thread_count, sizeof(*factors));
    factors[serial.slowest - profile->threads] = 1;
    add_finding(search, FINDING_SERIAL_PHASE, heaviest_line(profile, works, factors, true),
                serial.saving_ns / path_ns, serial);
}

static void judge_process(struct search *search, struct works works)
{
    const struct profile *profile = search->profile;
    struct id_map masters = {0};
    for (const struct work *work = works.items; work < works.items + works.count; work++) {
        const struct profile_thread *thread = &profile->threads[work->entry->thread];
        uint32_t master = is_worker(profile, thread) ? thread->creator : work->entry->thread;
        if (!work->region || id_map_find(&masters, master, 0))
            continue;
        id_map_put(&masters, master, 0, 1);
        struct team team = team_of(profile, master);
        if (team.size > 1)
            judge_team(search, works, &team);
        free(team.threads);
    }
    id_map_deinit(&masters);
}

/* Also sets search.by_thread. */
static struct team team_of_ranks(struct search *search, struct works works)
{
    const struct profile *profile = search->profile;
    struct weight *by_thread = search->by_thread;
    memset(by_thread, 0, profile->thread_count * sizeof(*by_thread));
    for (const struct work *work = works.items; work < works.items + works.count; work++)
        weight_add(&by_thread[work->entry->thread], work->entry->weight);
    struct team team = {0};
    struct id_map ranks = {0};
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const struct profile_process *process = &profile->processes[profile->threads[i].process];
        if (!process->is_selected || process->dump->header.rank < 0)
            continue;
        uint32_t id = id_map_intern(&ranks, process->dump->header.rank, 0);
        if (!team.threads || id > team.size)
            *ARRAY_PUSH(team.threads, team.size, team.capacity) = i;
        else if (by_thread[i].value > by_thread[team.threads[id - 1]].value)
            team.threads[id - 1] = i;
    }
    id_map_deinit(&ranks);
    return team;
}

/* The line is the one on which the slowest rank exceeds the mean by most. */
static void judge_ranks(struct search *search, struct works works)
{
    const struct profile *profile = search->profile;
    struct team team = team_of_ranks(search, works);
    struct imbalance_finding split = split_of(search, &team);
    if (team.size > 1 && is_uneven(&split)) {
        AUTO_FREE double *factors = xcalloc(profile->thread_count, sizeof(*factors));
        for (size_t i = 0; i < team.size; i++)
            factors[team.threads[i]] = -1 / (double)team.size;
        factors[split.slowest - profile->threads] += 1;
        split.is_over_ranks = true;
        findings_add(search->findings, FINDING_IMBALANCE,
                     heaviest_line(profile, works, factors, false),
                     split.saving_ns / split.max.value)
            ->imbalance = split;
    }
    free(team.threads);
}

/* Time at a barrier is only a symptom, and its advice would be about yielding or waiting. */
static void drop_symptoms(struct findings *findings)
{
    for (struct finding *it = findings->items; it < findings->items + findings->count; it++) {
        if ((it->kind == FINDING_KERNEL && it->kernel.call.is_barrier) ||
            (it->kind == FINDING_MEASURED_WAIT && it->measured_wait.call.is_barrier))
            it->share = -1;
    }
    findings_trim(findings, 0);
}

void detect_imbalance(const struct profile *profile, struct findings *findings)
{
    /* The others would seem to have had no work. */
    if (profile->query.filter.threads.count || profile->query.filter.regions.count ||
        profile->query.filter.user_code)
        return;
    struct search search = {profile,
                            findings,
                            {.symbols = profile->symbols},
                            xcalloc(profile->thread_count, sizeof(struct weight))};
    size_t others = findings->count;
    struct works works = works_create(profile);
    for (size_t start = 0, end = 0; start < works.count; start = end) {
        uint32_t process = profile->threads[works.items[start].entry->thread].process;
        while (end < works.count &&
               profile->threads[works.items[end].entry->thread].process == process)
            end++;
        judge_process(&search, (struct works){works.items + start, end - start});
    }
    judge_ranks(&search, works);
    if (findings->count > others)
        drop_symptoms(findings);
    free(works.items);
    free(search.by_thread);
    cfg_cache_deinit(&search.cfg_cache);
}
