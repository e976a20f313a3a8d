#include "analyzer/analyses/diagnose/line_costs.h"

#include <math.h>
#include <string.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/library_call.h"
#include "analyzer/analyses/diagnose/sites.h"
#include "analyzer/base/alloc.h"
#include "analyzer/code/instruction.h"

enum {
    /* A fault with its page's zeroing takes about 1 us, and several in a virtual machine. */
    SLOWEST_FAULT_NS = 10000,
};

static const char *const allocator_functions[] = {
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "free",
    "cfree",
    "memalign",
    "aligned_alloc",
    "posix_memalign",
    "int_malloc",
    "int_free",
    "operator new*",
    "operator delete*",
    NULL,
};

static const char *const allocator_modules[] = {
    "libjemalloc*",
    "libtcmalloc*",
    "libmimalloc*",
    NULL,
};

static const char *const paging_calls[] = {
    "mmap*", "munmap", "mremap", "madvise", "brk", "sbrk", NULL,
};

/* For each node, whether it is in the allocator or in something that the allocator called. */
static bool *mark_allocator(const struct profile *profile)
{
    enum {
        NOT_ASKED,
        NO,
        YES
    };
    AUTO_FREE uint8_t *answers = xcalloc(symbols_function_count(profile->symbols) + 1, 1);
    bool *marks = xcalloc(profile->node_count, sizeof(*marks));
    for (size_t i = 1; i < profile->node_count; i++) {
        const struct function *function = profile->nodes[i].frame->function;
        uint8_t *answer = &answers[function->id];
        if (*answer == NOT_ASKED)
            *answer = name_matches(libc_public_name(function->name), allocator_functions) ||
                              name_matches(function->module->name, allocator_modules)
                          ? YES
                          : NO;
        marks[i] = *answer == YES || marks[profile->nodes[i].parent];
    }
    return marks;
}

/* Kernel time shows just after a syscall instruction. Anywhere else it is a fault or interrupt. */
static bool is_system_call(const struct profile *profile, enum node_id stack)
{
    const struct profile_node *leaf = &profile->nodes[profile_code_leaf(profile, stack)];
    return leaf->kind == NODE_CODE &&
           instruction_follows_system_call(profile->symbols, leaf->location);
}

static bool is_paging_call(const struct profile *profile, enum node_id stack)
{
    return name_matches(library_call_of(profile, stack).name, paging_calls);
}

struct gatherer {
    const struct profile *profile;
    struct line_costs *costs;
    struct line_numbers numbers;
    struct line_cost unplaced;
};

static struct line_cost *line_of(struct gatherer *gatherer, enum node_id stack)
{
    struct line_costs *costs = gatherer->costs;
    const struct frame *frame = blame_frame(gatherer->profile, stack);
    if (!frame)
        return &gatherer->unplaced;
    size_t index = line_numbers_add(&gatherer->numbers, frame);
    if (index == costs->count)
        *ARRAY_PUSH(costs->lines, costs->count, costs->capacity) =
            (struct line_cost){.frame = frame};
    return &costs->lines[index];
}

static void add_allocator_time(struct line_cost *line, const struct profile_entry *entry)
{
    weight_add(&line->allocator, entry->weight);
    if (!(entry->flags & DUMP_SAMPLE_KERNEL))
        line->allocator_user_ns += entry->weight.value;
}

static void add_kernel_time(struct gatherer *gatherer, const struct profile_entry *entry,
                            bool in_allocator)
{
    const struct profile *profile = gatherer->profile;
    if (profile->nodes[profile_code_leaf(profile, entry->stack)].kind != NODE_CODE)
        return;
    bool is_call = is_system_call(profile, entry->stack);
    if (!is_call || in_allocator || is_paging_call(profile, entry->stack))
        weight_add(&gatherer->costs->paging, entry->weight);
    if (!is_call || in_allocator)
        return;
    struct line_cost *line = line_of(gatherer, entry->stack);
    weight_add(&line->system_calls, entry->weight);
    if (entry->weight.value > line->call_stack_ns) {
        line->call_stack = entry->stack;
        line->call_stack_ns = entry->weight.value;
    }
}

/*
 * A read() into a fresh buffer spends more time on page faults than on copying, so it counts as
 * paging. The faults of MAP_POPULATE have no address, so they are charged to the line of the call.
 */
static void find_faulting_calls(struct gatherer *gatherer)
{
    const struct profile_series *faults = &gatherer->profile->series[METRIC_FAULTS];
    for (size_t i = 0; i < faults->count; i++) {
        const struct profile_entry *entry = &faults->entries[i];
        if (is_system_call(gatherer->profile, entry->stack))
            line_of(gatherer, entry->stack)->call_faults += entry->weight.value;
    }
    for (size_t i = 0; i < gatherer->costs->count; i++) {
        struct line_cost *line = &gatherer->costs->lines[i];
        if (!line->system_calls.value)
            continue;
        if (is_paging_call(gatherer->profile, line->call_stack)) {
            line->faults = fmax(line->faults, line->call_faults);
        } else if (line->call_faults * SLOWEST_FAULT_NS >= line->system_calls.value) {
            weight_add(&gatherer->costs->paging, line->system_calls);
            line->system_calls = (struct weight){0};
        }
    }
}

void line_costs_init(const struct profile *profile, struct line_costs *costs)
{
    const struct profile_series *cpu = &profile->series[METRIC_CPU];
    const struct profile_series *faults = &profile->series[METRIC_FAULT_OWNERS];
    const struct profile_series *untouched = &profile->series[METRIC_UNTOUCHED];
    *costs = (struct line_costs){.faults = faults->total.value};
    struct gatherer gatherer = {.profile = profile, .costs = costs};
    const struct frame *profiler = symbols_placeholder(profile->symbols, "[profiler]")->frames;
    AUTO_FREE bool *in_allocator = mark_allocator(profile);
    for (size_t i = 0; i < cpu->count; i++) {
        const struct profile_entry *entry = &cpu->entries[i];
        if (profile->nodes[entry->stack].frame->function == profiler->function) {
            if (sites_find(profile, blame_frame(profile, entry->stack)))
                costs->recording_samples += entry->weight.samples;
            continue;
        }
        costs->cpu_ns += entry->weight.value;
        if (in_allocator[entry->stack])
            add_allocator_time(line_of(&gatherer, entry->stack), entry);
        if (entry->flags & DUMP_SAMPLE_KERNEL)
            add_kernel_time(&gatherer, entry, in_allocator[entry->stack]);
    }
    for (size_t i = 0; i < faults->count; i++) {
        struct line_cost *line = line_of(&gatherer, faults->entries[i].stack);
        line->faults += faults->entries[i].weight.value;
        line->fault_variance += faults->entries[i].weight.variance;
    }
    find_faulting_calls(&gatherer);
    for (size_t i = 0; i < untouched->count; i++)
        line_of(&gatherer, untouched->entries[i].stack)->untouched +=
            untouched->entries[i].weight.value;
    id_map_deinit(&gatherer.numbers.ids);
}

void line_costs_deinit(struct line_costs *costs)
{
    free(costs->lines);
}
