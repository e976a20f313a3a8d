#include "analyzer/analyses/measure/compilation.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

/* Functions that one thread loads this close together were compiled together. */
static const uint64_t batch_gap_ns = 2000000;

/* A stack is classified by its innermost frame in the compiler or in generated code. */
struct place {
    bool is_compiler;
    const struct function *generated;
};

/* A function's load, or a sample in the compiler. */
struct step {
    uint32_t thread; /* in profile.threads */
    uint64_t time_ns;
    const struct jit_code *code; /* NULL for a sample */
    struct weight weight;
};

struct splitter {
    const struct profile *profile;
    struct compilation result;
    struct id_map rows; /* from a function's id to its index in the result, plus 1 */
    struct step *steps;
    size_t step_count;
    size_t step_capacity;
    bool *loads_anywhere; /* for each process: its runtime names no known thread with its code */
};

static struct generated_function *row_of(struct splitter *splitter, const struct function *function)
{
    struct compilation *result = &splitter->result;
    uint32_t id = id_map_intern(&splitter->rows, function->id, 0);
    if (id > result->count)
        *ARRAY_PUSH(result->functions, result->count, result->capacity) =
            (struct generated_function){.function = function, .first_ns = NAN};
    return &result->functions[id - 1];
}

static struct place *place_nodes(const struct profile *profile,
                                 const struct compiler_code *compiler)
{
    enum {
        UNASKED,
        COMPILER,
        OTHER
    };
    AUTO_FREE uint8_t *kinds = xcalloc(symbols_function_count(profile->symbols) + 1, 1);
    struct place *places = xcalloc(profile->node_count, sizeof *places);
    for (size_t i = 1; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        const struct function *function = node->frame->function;
        places[i] = places[node->parent];
        if (node->kind != NODE_CODE)
            continue;
        if (function->module->is_generated) {
            if (!node->frame->is_inlined)
                places[i] = (struct place){.generated = function};
            continue;
        }
        if (kinds[function->id] == UNASKED)
            kinds[function->id] = compiler_code_holds(compiler, function) ? COMPILER : OTHER;
        if (kinds[function->id] == COMPILER)
            places[i] = (struct place){.is_compiler = true};
    }
    return places;
}

static void add_step(struct splitter *splitter, struct step step)
{
    *ARRAY_PUSH(splitter->steps, splitter->step_count, splitter->step_capacity) = step;
}

/* The process's thread with this tid, or else the placeholder for an unknown thread. */
static uint32_t thread_with(const struct profile_process *process, uint32_t tid)
{
    for (size_t i = process->dump->thread_count; i-- > 1;)
        if (process->dump->threads[i].tid == tid)
            return process->first_thread + i;
    return process->first_thread;
}

static void add_loads(struct splitter *splitter, size_t index)
{
    const struct profile_process *process = &splitter->profile->processes[index];
    size_t count = 0;
    const struct jit_code *codes =
        process->is_selected && process->jit ? jit_list(process->jit, &count) : NULL;
    splitter->loads_anywhere[index] = true;
    for (size_t i = 0; i < count; i++) {
        const struct jit_code *code = &codes[i];
        if (code->is_moved)
            continue;
        struct generated_function *row = row_of(splitter, code->function);
        row->versions++;
        row->size += code->size;
        if (!code->has_time)
            continue;
        struct step step = {thread_with(process, code->tid), process->start_ns + code->load_ns,
                            .code = code};
        row->first_ns = fmin(row->first_ns, (double)step.time_ns);
        splitter->loads_anywhere[index] &= step.thread == process->first_thread;
        add_step(splitter, step);
    }
}

static void add_sample(struct splitter *splitter, const struct profile_entry *entry,
                       const struct place *place)
{
    const struct profile *profile = splitter->profile;
    const struct frame *leaf = profile->nodes[profile_code_leaf(profile, entry->stack)].frame;
    bool is_generated = place->generated && leaf->function->module->is_generated;
    enum jit_part part = place->is_compiler ? JIT_COMPILER
                         : is_generated     ? JIT_GENERATED
                                            : JIT_REST;
    weight_add(&splitter->result.parts[part], entry->weight);
    if (place->generated) {
        struct generated_function *row = row_of(splitter, place->generated);
        weight_add(&row->running, entry->weight);
        if (is_generated)
            weight_add(&row->self, entry->weight);
    } else if (place->is_compiler) {
        uint32_t process = profile->threads[entry->thread].process;
        uint32_t thread = splitter->loads_anywhere[process]
                              ? profile->processes[process].first_thread
                              : entry->thread;
        add_step(splitter, (struct step){thread, entry->time_ns, NULL, entry->weight});
    }
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left;
    const struct step *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return !!a->code - !!b->code;
}

/* Julia wraps each function for its own calls, at a cost that belongs to the function. */
static double effort_of(const struct jit_code *code)
{
    return starts_with(code->label, "jfptr_") ? 1e-6 : (double)code->size + 1;
}

/* Shares `weight` by size among the batch of loads that starts at `first`. Returns its end. */
static const struct step *charge_batch(struct splitter *splitter, const struct step *first,
                                       struct weight weight)
{
    const struct step *limit = splitter->steps + splitter->step_count;
    const struct step *end = first;
    double size = 0;
    do
        size += effort_of(end++->code);
    while (end < limit && end->code && end->thread == first->thread &&
           end->time_ns - end[-1].time_ns <= batch_gap_ns);
    for (const struct step *step = first; step < end; step++) {
        double share = effort_of(step->code) / size;
        weight_add(&row_of(splitter, step->code->function)->compiling,
                   (struct weight){share * weight.value, share * share * weight.variance,
                                   .samples = (uint64_t)rint(share * (double)weight.samples)});
    }
    return end;
}

/* A thread's samples in the compiler go to the code that it loads next. */
static void estimate_compiling(struct splitter *splitter)
{
    if (!splitter->step_count)
        return;
    qsort(splitter->steps, splitter->step_count, sizeof *splitter->steps, compare_steps);
    const struct step *limit = splitter->steps + splitter->step_count;
    for (const struct step *step = splitter->steps; step < limit;) {
        struct weight pending = {0};
        uint32_t thread = step->thread;
        for (; step < limit && step->thread == thread && !step->code; step++)
            weight_add(&pending, step->weight);
        if (step < limit && step->thread == thread)
            step = charge_batch(splitter, step, pending);
        else
            weight_add(&splitter->result.unassigned, pending);
    }
}

struct compilation compilation_of(const struct profile *profile,
                                  const struct compiler_code *compiler)
{
    AUTO_FREE bool *loads_anywhere = xcalloc(profile->process_count, sizeof *loads_anywhere);
    struct splitter splitter = {.profile = profile, .loads_anywhere = loads_anywhere};
    for (size_t i = 0; i < profile->process_count; i++)
        add_loads(&splitter, i);
    AUTO_FREE struct place *places = place_nodes(profile, compiler);
    const struct profile_series *series = &profile->series[METRIC_CPU];
    for (size_t i = 0; i < series->count; i++)
        add_sample(&splitter, &series->entries[i], &places[series->entries[i].stack]);
    estimate_compiling(&splitter);
    id_map_deinit(&splitter.rows);
    free(splitter.steps);
    return splitter.result;
}
