/*
 * From the stacks of one dump to the profile's nodes. Names are looked up late, and only for the
 * stacks that carry weight. The profiler's own frames are left out wherever they stand.
 */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"

enum slot_kind {
    SLOT_MODULE,
    SLOT_PROFILER,
    SLOT_GENERATED, /* in no module */
    SLOT_LABEL,
    SLOT_STATE,
};

/* A stack's leaf. The first slots stand beside dump.nodes; labels and pinned stacks follow. */
struct slot {
    union {
        const struct dump_module *module; /* SLOT_MODULE */
        const struct location *label;     /* SLOT_LABEL and SLOT_STATE */
    };
    uint32_t parent;
    uint32_t node;
    uint32_t epoch;     /* in which `node` was found; 0 before that */
    uint32_t outermost; /* if the stack was cut: its outermost frame, or the mark if it has none */
    uint8_t kind;
    bool has_generated; /* it or a caller */
    bool is_expected;
};

struct stacks {
    struct slot *slots;
    size_t count;
    size_t capacity;
    struct id_map extra_ids;
    uint32_t *chain; /* scratch */
    size_t chain_capacity;
    /* Generated code may be replaced at each of these times, which begin a new epoch. */
    uint64_t *load_times;
    size_t load_count;
};

/* For what has no time of its own: each frame is named as it was when it was first met. */
enum {
    EPOCH_FIRST_MET = 1
};

static struct slot slot_of_node(struct profile *profile, const struct dump *dump, uint32_t index)
{
    const struct dump_node *node = &dump->nodes[index];
    struct slot slot = {.parent = node->parent, .kind = SLOT_LABEL};
    if (node->address == DUMP_FRAME_TRUNCATED || node->address == DUMP_FRAME_SKIPPED) {
        slot.label = symbols_placeholder(
            profile->symbols, node->address == DUMP_FRAME_SKIPPED ? "[skipped]" : "[truncated]");
    } else if ((slot.module = dump_module_at(dump, node->address, node->time_ns))) {
        slot.kind = slot.module->flags & DUMP_MODULE_PROFILER ? SLOT_PROFILER : SLOT_MODULE;
    } else {
        slot.kind = SLOT_GENERATED;
    }

    const struct slot *slots = profile->loader->stacks->slots, *parent = &slots[node->parent];
    slot.has_generated = parent->has_generated || slot.kind == SLOT_GENERATED;
    slot.outermost = parent->outermost;
    bool is_code = slot.kind == SLOT_MODULE || slot.kind == SLOT_GENERATED;
    if (node->address == DUMP_FRAME_TRUNCATED ||
        (slot.outermost && is_code && slots[slot.outermost].kind == SLOT_LABEL))
        slot.outermost = index;
    return slot;
}

static int time_compare(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void list_load_times(struct stacks *stacks, const struct profile_process *process)
{
    size_t count;
    const struct jit_code *codes = jit_list(process->jit, &count);
    stacks->load_times = xcalloc(count, sizeof(*stacks->load_times));
    for (size_t i = 0; i < count; i++) {
        if (codes[i].has_time)
            stacks->load_times[stacks->load_count++] = process->start_ns + codes[i].load_ns;
    }
    qsort(stacks->load_times, stacks->load_count, sizeof(*stacks->load_times), time_compare);
}

void stacks_begin(struct profile *profile)
{
    struct loader *loader = profile->loader;
    const struct dump *dump = loader->process->dump;
    struct stacks *stacks = loader->stacks = xcalloc(1, sizeof(*stacks));
    stacks->count = stacks->capacity = dump->node_count;
    stacks->slots = xcalloc(stacks->count, sizeof(*stacks->slots));
    stacks->slots[0] = (struct slot){.kind = SLOT_LABEL, .epoch = 1, .is_expected = true};
    bool has_generated = false;
    for (uint32_t i = 1; i < dump->node_count; i++) {
        stacks->slots[i] = slot_of_node(profile, dump, i);
        has_generated |= stacks->slots[i].has_generated;
    }
    process_open_jit(profile, loader->process, has_generated);
    if (has_generated && loader->adding)
        list_load_times(stacks, loader->process);
    loader->has_moving_code = stacks->load_count > 0;
}

void stacks_end(struct profile *profile)
{
    struct stacks *stacks = profile->loader->stacks;
    id_map_deinit(&stacks->extra_ids);
    free(stacks->slots);
    free(stacks->chain);
    free(stacks->load_times);
    free(stacks);
    profile->loader->stacks = NULL;
}

static const struct module *module_of(const struct profile_process *process,
                                      const struct dump_module *module)
{
    return process->modules[module - process->dump->modules];
}

static const struct location *locate_in(struct profile *profile, const struct dump_module *module,
                                        uint64_t address, uint64_t time_ns)
{
    const struct profile_process *process = profile->loader->process;
    if (module)
        return symbols_lookup(profile->symbols, module_of(process, module), address - module->bias);
    return jit_lookup(process->jit, address,
                      time_ns > process->start_ns ? time_ns - process->start_ns : 0);
}

const struct location *loader_locate(struct profile *profile, uint64_t address, uint64_t time_ns)
{
    const struct dump_module *module =
        dump_module_at(profile->loader->process->dump, address, time_ns);
    if (module && module->flags & DUMP_MODULE_PROFILER)
        return symbols_placeholder(profile->symbols, "[profiler]");
    return locate_in(profile, module, address, time_ns);
}

void stacks_expect(struct profile *profile, uint32_t stack)
{
    const struct profile_process *process = profile->loader->process;
    struct slot *slots = profile->loader->stacks->slots;
    for (; !slots[stack].is_expected && !slots[stack].epoch; stack = slots[stack].parent) {
        struct slot *slot = &slots[stack];
        slot->is_expected = true;
        if (slot->kind == SLOT_MODULE)
            symbols_expect(profile->symbols, module_of(process, slot->module),
                           process->dump->nodes[stack].address - slot->module->bias);
    }
}

static uint32_t slot_node(struct profile *profile, uint32_t stack, uint32_t parent,
                          const uint64_t *time_ns)
{
    const struct slot *slot = &profile->loader->stacks->slots[stack];
    if (slot->kind == SLOT_PROFILER)
        return parent;
    if (slot->kind == SLOT_LABEL)
        return node_for(profile, parent, NODE_LABEL, slot->label);
    if (slot->kind == SLOT_STATE)
        return node_for(profile, parent ? parent : node_for_label(profile, 0, "[unsampled]"),
                        NODE_STATE, slot->label);
    const struct dump_node *frame = &profile->loader->process->dump->nodes[stack];
    return node_for(
        profile, parent, NODE_CODE,
        locate_in(profile, slot->module, frame->address, time_ns ? *time_ns : frame->time_ns));
}

static uint32_t resolve(struct profile *profile, uint32_t stack, uint32_t epoch,
                        const uint64_t *time_ns)
{
    struct stacks *stacks = profile->loader->stacks;
    struct slot *slots = stacks->slots;
    size_t length = 0;
    while (slots[stack].has_generated ? slots[stack].epoch != epoch : !slots[stack].epoch) {
        *ARRAY_PUSH(stacks->chain, length, stacks->chain_capacity) = stack;
        stack = slots[stack].parent;
    }
    uint32_t node = slots[stack].node;
    while (length-- > 0) {
        stack = stacks->chain[length];
        node = slots[stack].node = slot_node(profile, stack, node, time_ns);
        slots[stack].epoch = epoch;
    }
    return node;
}

uint32_t stacks_resolve(struct profile *profile, uint32_t stack)
{
    return resolve(profile, stack, EPOCH_FIRST_MET, NULL);
}

static uint32_t extra_slot(struct stacks *stacks, uint64_t wide, uint32_t narrow, struct slot slot)
{
    uint32_t stack = id_map_find(&stacks->extra_ids, wide, narrow);
    if (!stack) {
        stack = stacks->count;
        *ARRAY_PUSH(stacks->slots, stacks->count, stacks->capacity) = slot;
        id_map_put(&stacks->extra_ids, wide, narrow, stack);
    }
    return stack;
}

uint32_t loader_label(struct profile *profile, uint32_t stack, enum node_kind kind,
                      const char *name)
{
    struct stacks *stacks = profile->loader->stacks;
    struct slot slot = {.label = symbols_placeholder(profile->symbols, name),
                        .parent = stack,
                        .kind = kind == NODE_STATE ? SLOT_STATE : SLOT_LABEL,
                        .has_generated = stacks->slots[stack].has_generated};
    return extra_slot(stacks, (uintptr_t)slot.label + kind, stack, slot);
}

static uint32_t epoch_at(const struct stacks *stacks, uint64_t time_ns)
{
    size_t low = 0, high = stacks->load_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stacks->load_times[middle] <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return EPOCH_FIRST_MET + 1 + low;
}

uint32_t stacks_pin(struct profile *profile, uint32_t stack, uint64_t time_ns)
{
    struct stacks *stacks = profile->loader->stacks;
    if (!stacks->slots[stack].has_generated)
        return stack;
    bool is_own = stacks_ends_in_profiler(profile, stack);
    struct slot slot = {.node = resolve(profile, stack, epoch_at(stacks, time_ns), &time_ns),
                        .epoch = 1,
                        .kind = is_own ? SLOT_PROFILER : SLOT_LABEL};
    return extra_slot(stacks, slot.kind, slot.node, slot);
}

bool stacks_ends_in_profiler(const struct profile *profile, uint32_t stack)
{
    return profile->loader->stacks->slots[stack].kind == SLOT_PROFILER;
}

static uint32_t labelled_node(struct profile *profile, enum metric metric, uint32_t stack,
                              uint32_t flags)
{
    uint32_t node = stacks_resolve(profile, stack);
    bool is_own =
        stacks_ends_in_profiler(profile, stack) && !(node && metric_table[metric].is_allocation);
    if (flags & DUMP_SAMPLE_STARTUP)
        node = node_for_label(profile, 0, "[startup]");
    else if (flags & DUMP_SAMPLE_PROFILER || is_own)
        node = node_for_label(profile, profile_code_leaf(profile, node), "[profiler]");
    else if (!node)
        node = node_for_label(profile, 0, "[unsampled]");
    return node;
}

uint32_t stacks_show(struct profile *profile, enum metric metric, uint32_t stack, uint32_t flags)
{
    uint32_t node = labelled_node(profile, metric, stack, flags);
    const struct node_marks *marks = &profile->loader->marks[node];
    return marks->is_focused && !marks->is_ignored ? node_trimmed(profile, metric, node) : 0;
}

bool profile_stack_pair(struct profile *profile, uint32_t *accessor, uint32_t *owner)
{
    uint32_t first = labelled_node(profile, METRIC_FAULTS, *accessor, 0);
    uint32_t second = labelled_node(profile, METRIC_FAULT_OWNERS, *owner, 0);
    *accessor = node_trimmed(profile, METRIC_FAULTS, first);
    *owner = node_trimmed(profile, METRIC_FAULT_OWNERS, second);
    const struct node_marks *marks = profile->loader->marks;
    return (marks[first].is_focused || marks[second].is_focused) && !marks[first].is_ignored &&
           !marks[second].is_ignored;
}

uint32_t loader_export_stack(struct profile *profile, uint32_t stack)
{
    return stacks_resolve(profile, stack);
}

uint32_t loader_import_stack(struct profile *profile, uint32_t exported)
{
    struct slot slot = {.node = exported, .epoch = 1, .kind = SLOT_LABEL};
    return extra_slot(profile->loader->stacks, slot.kind, slot.node, slot);
}

uint32_t loader_node(struct profile *profile, enum metric metric, uint32_t stack)
{
    return stacks_show(profile, metric, stack, 0);
}

const struct module *stacks_break(struct profile *profile, uint32_t stack)
{
    const struct profile_process *process = profile->loader->process;
    const struct slot *slots = profile->loader->stacks->slots;
    uint32_t outermost = slots[stack].outermost;
    if (!outermost)
        return NULL;
    if (slots[outermost].kind == SLOT_LABEL)
        return slots[outermost].label->module;
    if (slots[outermost].kind == SLOT_MODULE)
        return module_of(process, slots[outermost].module);
    const struct dump_node *frame = &process->dump->nodes[outermost];
    return locate_in(profile, NULL, frame->address, frame->time_ns)->module;
}
