/* From the stacks of one dump to the profile's nodes. The profiler's own frames are left out. */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"
#include "analyzer/symbols/scripts.h"

enum slot_kind {
    SLOT_MODULE,
    SLOT_PROFILER,
    SLOT_JIT, /* in no module, so taken for JIT code */
    SLOT_SCRIPT,
    SLOT_LABEL,
    SLOT_STATE,
};

/* The leaf of a loader_stack. The first slots match dump.nodes, and derived stacks follow. */
struct slot {
    union {
        const struct dump_module *module; /* SLOT_MODULE */
        const struct location *label;     /* SLOT_LABEL and SLOT_STATE */
    };
    const struct location *location; /* of a SLOT_MODULE, once it is resolved */
    enum loader_stack parent;
    enum node_id node;
    uint32_t epoch;            /* for which `node` was resolved; 0 until it is */
    enum dump_stack outermost; /* if truncated: its outermost frame, or else "[truncated]" */
    uint8_t kind;
    bool has_jit_frame; /* it or a caller */
    bool is_prefetched;
};

struct stack_table {
    struct slot *slots;
    size_t count;
    size_t capacity;
    struct id_map derived_ids;
    struct scripts *scripts;
    enum loader_stack *chain; /* scratch */
    size_t chain_capacity;
    /* Each load of JIT code may replace older code, so it begins a new epoch. */
    uint64_t *load_times;
    size_t load_count;
};

/* For a stack with no time of its own: each frame is named as of when the dump defined it. */
enum {
    EPOCH_DEFINED = 1
};

static struct slot slot_of_node(struct loader *loader, const struct dump *dump,
                                enum dump_stack index)
{
    const struct dump_node *node = &dump->nodes[index];
    struct slot slot = {.parent = loader_stack_of(node->parent), .kind = SLOT_LABEL};
    if (node->address == DUMP_FRAME_TRUNCATED || node->address == DUMP_FRAME_SKIPPED) {
        slot.label =
            symbols_placeholder(loader->profile->symbols,
                                node->address == DUMP_FRAME_SKIPPED ? "[skipped]" : "[truncated]");
    } else if (node->address == DUMP_FRAME_SCRIPT_SKIPPED || dump_frame_is_script(node->address)) {
        slot.kind = SLOT_SCRIPT;
    } else if ((slot.module = dump_module_at(dump, node->address, node->time_ns))) {
        slot.kind = slot.module->flags & DUMP_MODULE_PROFILER ? SLOT_PROFILER : SLOT_MODULE;
    } else {
        slot.kind = SLOT_JIT;
    }

    const struct slot *slots = loader->stacks->slots, *parent = &slots[node->parent];
    slot.has_jit_frame = parent->has_jit_frame || slot.kind == SLOT_JIT;
    slot.outermost = parent->outermost;
    bool is_code = slot.kind == SLOT_MODULE || slot.kind == SLOT_JIT;
    if (node->address == DUMP_FRAME_TRUNCATED ||
        (slot.outermost && is_code && slots[slot.outermost].kind == SLOT_LABEL))
        slot.outermost = index;
    return slot;
}

static int time_compare(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void list_load_times(struct stack_table *stacks, const struct profile_process *process)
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

void stacks_begin(struct loader *loader)
{
    const struct dump *dump = loader->process->dump;
    struct stack_table *stacks = loader->stacks = xcalloc(1, sizeof(*stacks));
    stacks->count = stacks->capacity = dump->node_count;
    stacks->slots = xcalloc(stacks->count, sizeof(*stacks->slots));
    stacks->scripts = scripts_create(loader->profile->symbols, dump);
    stacks->slots[0] = (struct slot){.kind = SLOT_LABEL, .epoch = 1, .is_prefetched = true};
    bool has_jit_frame = false;
    for (enum dump_stack i = 1; i < dump->node_count; i++) {
        stacks->slots[i] = slot_of_node(loader, dump, i);
        has_jit_frame |= stacks->slots[i].has_jit_frame;
    }
    process_open_jit(loader->profile, loader->process, has_jit_frame);
    if (has_jit_frame && loader->metrics)
        list_load_times(stacks, loader->process);
    loader->has_timed_jit_code = stacks->load_count > 0;
}

void stacks_end(struct loader *loader)
{
    struct stack_table *stacks = loader->stacks;
    scripts_destroy(stacks->scripts);
    id_map_deinit(&stacks->derived_ids);
    free(stacks->slots);
    free(stacks->chain);
    free(stacks->load_times);
    free(stacks);
    loader->stacks = NULL;
}

static const struct module *module_of(const struct profile_process *process,
                                      const struct dump_module *module)
{
    return process->modules[module - process->dump->modules];
}

static const struct location *locate_in(struct loader *loader, const struct dump_module *module,
                                        uint64_t address, uint64_t time_ns)
{
    const struct profile_process *process = loader->process;
    if (module)
        return symbols_lookup(loader->profile->symbols, module_of(process, module),
                              address - module->bias);
    return jit_lookup(process->jit, address,
                      time_ns > process->start_ns ? time_ns - process->start_ns : 0);
}

const struct location *loader_locate(struct loader *loader, uint64_t address, uint64_t time_ns)
{
    const struct dump_module *module = dump_module_at(loader->process->dump, address, time_ns);
    if (module && module->flags & DUMP_MODULE_PROFILER)
        return symbols_placeholder(loader->profile->symbols, "[profiler]");
    return locate_in(loader, module, address, time_ns);
}

void stacks_prefetch(struct loader *loader, enum loader_stack stack)
{
    const struct profile_process *process = loader->process;
    struct slot *slots = loader->stacks->slots;
    for (; !slots[stack].is_prefetched && !slots[stack].epoch; stack = slots[stack].parent) {
        struct slot *slot = &slots[stack];
        slot->is_prefetched = true;
        if (slot->kind == SLOT_MODULE)
            symbols_expect(loader->profile->symbols, module_of(process, slot->module),
                           process->dump->nodes[stack].address - slot->module->bias);
    }
}

/* Adds the frames that tail calls removed below `caller`; see symbols_complete_call(). */
static enum node_id complete_call(struct loader *loader, enum node_id parent,
                                  const struct location *caller, const struct location **callee)
{
    const struct location *inferred[MAX_TAIL_CALLS];
    size_t count = symbols_complete_call(loader->profile->symbols, caller, callee, inferred);
    for (size_t i = 0; i < count; i++)
        parent = node_for_frame(loader, parent, NODE_CODE, inferred[i]);
    return parent;
}

static enum node_id module_node(struct loader *loader, enum loader_stack stack, enum node_id parent)
{
    struct slot *slots = loader->stacks->slots;
    const struct dump_node *frames = loader->process->dump->nodes;
    const struct location *location =
        locate_in(loader, slots[stack].module, frames[stack].address, 0);
    slots[stack].location = location;
    enum loader_stack caller = slots[stack].parent;
    while (slots[caller].kind == SLOT_PROFILER)
        caller = slots[caller].parent;
    if (slots[caller].kind == SLOT_MODULE)
        parent = complete_call(loader, parent, slots[caller].location, &location);
    return node_for_frame(loader, parent, NODE_CODE, location);
}

static enum node_id slot_node(struct loader *loader, enum loader_stack stack, enum node_id parent,
                              const uint64_t *time_ns)
{
    const struct slot *slot = &loader->stacks->slots[stack];
    if (slot->kind == SLOT_PROFILER)
        return parent;
    if (slot->kind == SLOT_MODULE)
        return module_node(loader, stack, parent);
    if (slot->kind == SLOT_LABEL)
        return stack < loader->process->dump->node_count
                   ? node_for_frame(loader, parent, NODE_LABEL, slot->label)
                   : node_for(loader, parent, NODE_LABEL, slot->label);
    if (slot->kind == SLOT_STATE)
        return node_for(loader, parent ? parent : node_for_label(loader, 0, "[unsampled]"),
                        NODE_STATE, slot->label);
    const struct dump_node *frame = &loader->process->dump->nodes[stack];
    if (frame->address == DUMP_FRAME_SCRIPT_SKIPPED)
        return loader->profile->query.frames == FRAMES_NATIVE
                   ? parent
                   : node_for_label(loader, parent, "[skipped]");
    if (slot->kind == SLOT_SCRIPT)
        return node_for_frame(loader, parent, NODE_CODE,
                              scripts_lookup(loader->stacks->scripts, frame->address));
    return node_for_frame(
        loader, parent, NODE_CODE,
        locate_in(loader, slot->module, frame->address, time_ns ? *time_ns : frame->time_ns));
}

/* Resolves the frames that have no node yet, or whose JIT code is of another epoch, root first. */
static enum node_id resolve(struct loader *loader, enum loader_stack stack, uint32_t epoch,
                            const uint64_t *time_ns)
{
    struct stack_table *stacks = loader->stacks;
    struct slot *slots = stacks->slots;
    size_t length = 0;
    while (slots[stack].has_jit_frame ? slots[stack].epoch != epoch : !slots[stack].epoch) {
        *ARRAY_PUSH(stacks->chain, length, stacks->chain_capacity) = stack;
        stack = slots[stack].parent;
    }
    enum node_id node = slots[stack].node;
    while (length-- > 0) {
        stack = stacks->chain[length];
        node = slots[stack].node = slot_node(loader, stack, node, time_ns);
        slots[stack].epoch = epoch;
    }
    return node;
}

static enum loader_stack derived_slot(struct stack_table *stacks, uint64_t wide, uint32_t narrow,
                                      struct slot slot)
{
    enum loader_stack stack = id_map_find(&stacks->derived_ids, wide, narrow);
    if (!stack) {
        stack = stacks->count;
        *ARRAY_PUSH(stacks->slots, stacks->count, stacks->capacity) = slot;
        id_map_put(&stacks->derived_ids, wide, narrow, stack);
    }
    return stack;
}

enum loader_stack loader_label(struct loader *loader, enum loader_stack stack, enum node_kind kind,
                               const char *name)
{
    struct stack_table *stacks = loader->stacks;
    struct slot slot = {.label = symbols_placeholder(loader->profile->symbols, name),
                        .parent = stack,
                        .kind = kind == NODE_STATE ? SLOT_STATE : SLOT_LABEL,
                        .has_jit_frame = stacks->slots[stack].has_jit_frame};
    return derived_slot(stacks, (uintptr_t)slot.label + kind, stack, slot);
}

static uint32_t epoch_at(const struct stack_table *stacks, uint64_t time_ns)
{
    size_t low = 0, high = stacks->load_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stacks->load_times[middle] <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return EPOCH_DEFINED + 1 + low;
}

enum loader_stack stacks_at_time(struct loader *loader, enum loader_stack stack, uint64_t time_ns)
{
    struct stack_table *stacks = loader->stacks;
    if (!stacks->slots[stack].has_jit_frame)
        return stack;
    bool is_own = stacks_ends_in_profiler(loader, stack);
    struct slot slot = {.node = resolve(loader, stack, epoch_at(stacks, time_ns), &time_ns),
                        .epoch = 1,
                        .kind = is_own ? SLOT_PROFILER : SLOT_LABEL};
    return derived_slot(stacks, slot.kind, slot.node, slot);
}

bool stacks_ends_in_profiler(const struct loader *loader, enum loader_stack stack)
{
    return loader->stacks->slots[stack].kind == SLOT_PROFILER;
}

enum node_id stacks_labelled_node(struct loader *loader, enum metric metric,
                                  enum loader_stack stack, uint32_t flags)
{
    enum node_id node = resolve(loader, stack, EPOCH_DEFINED, NULL);
    const struct profile_node *leaf = &loader->profile->nodes[node];
    if (metric_table[metric].is_allocation && leaf->kind == NODE_CODE)
        node = complete_call(loader, node, leaf->location, NULL);
    bool is_own =
        stacks_ends_in_profiler(loader, stack) && !(node && metric_table[metric].is_allocation);
    if (flags & DUMP_SAMPLE_STARTUP)
        node = node_for_label(loader, 0, "[startup]");
    else if (flags & DUMP_SAMPLE_PROFILER || is_own)
        node = node_for_label(loader, profile_code_leaf(loader->profile, node), "[profiler]");
    else if (!node)
        node = node_for_label(loader, 0, "[unsampled]");
    else if (metric == METRIC_CPU || metric == METRIC_WALL)
        node = node_with_barrier(loader, node);
    return node;
}

enum node_id stacks_filtered_node(struct loader *loader, enum metric metric,
                                  enum loader_stack stack, uint32_t flags)
{
    enum node_id node = stacks_labelled_node(loader, metric, stack, flags);
    const struct node_matches *matches = &loader->matches[node];
    return matches->is_focused && !matches->is_ignored ? node_trimmed(loader, metric, node) : 0;
}

enum node_id loader_export_stack(struct loader *loader, enum dump_stack stack)
{
    return resolve(loader, loader_stack_of(stack), EPOCH_DEFINED, NULL);
}

enum loader_stack loader_import_stack(struct loader *loader, enum node_id node)
{
    struct slot slot = {.node = node, .epoch = 1, .kind = SLOT_LABEL};
    return derived_slot(loader->stacks, slot.kind, slot.node, slot);
}

enum node_id loader_node(struct loader *loader, enum metric metric, enum dump_stack stack)
{
    return stacks_filtered_node(loader, metric, loader_stack_of(stack), 0);
}

const struct module *stacks_truncated_in(struct loader *loader, enum dump_stack stack)
{
    const struct profile_process *process = loader->process;
    const struct slot *slots = loader->stacks->slots;
    enum dump_stack outermost = slots[stack].outermost;
    if (!outermost)
        return NULL;
    if (slots[outermost].kind == SLOT_LABEL)
        return slots[outermost].label->module;
    if (slots[outermost].kind == SLOT_MODULE)
        return module_of(process, slots[outermost].module);
    const struct dump_node *frame = &process->dump->nodes[outermost];
    return locate_in(loader, NULL, frame->address, frame->time_ns)->module;
}
