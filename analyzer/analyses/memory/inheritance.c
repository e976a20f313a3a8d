#include "analyzer/analyses/memory/inheritance.h"

#include <string.h>

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/range_map.h"

/* A block that was live at a fork. */
struct fork_block {
    struct range range; /* its value is the node_id of `stack`, once the process ends */
    enum dump_stack stack;
    uint64_t start_ns;
    uint64_t end_ns;
    bool is_shared;
};

/* A process that forked, and the blocks that its children may have inherited. */
struct ancestor {
    const struct profile_process *process;
    uint64_t *fork_times;
    size_t fork_count;
    size_t fork_capacity;
    struct fork_block *blocks;
    size_t block_count;
    size_t block_capacity;
};

struct inheritance {
    struct loader *loader;
    struct ancestor *ancestors; /* oldest first */
    size_t ancestor_count;
    size_t ancestor_capacity;

    /* Of the process being replayed. */
    struct ancestor own;
    struct range_map inherited; /* each value is a node */
    size_t shared_node;         /* of an inherited shared mapping, or 0 */
    bool has_several_shared;
    bool is_gathered;
};

static void block_ended(void *state, struct memory_event event)
{
    const struct block *block = event.block;
    struct ancestor *own = &((struct inheritance *)state)->own;
    struct range range = {block->address, block->address + block->size, 0};
    if (own->fork_count && block->context.time_ns <= own->fork_times[own->fork_count - 1])
        *ARRAY_PUSH(own->blocks, own->block_count, own->block_capacity) =
            (struct fork_block){range, block->context.stack, block->context.time_ns, event.time_ns,
                                block->flags & DUMP_MAP_SHARED};
}

static void inheritance_record(void *state, const struct record *record)
{
    struct ancestor *own = &((struct inheritance *)state)->own;
    *ARRAY_PUSH(own->fork_times, own->fork_count, own->fork_capacity) = record->context.time_ns;
}

static void inheritance_begin(void *state, struct profile_process *process)
{
    struct inheritance *inheritance = state;
    inheritance->own = (struct ancestor){.process = process};
    inheritance->shared_node = 0;
    inheritance->has_several_shared = false;
    inheritance->is_gathered = false;
}

static void inheritance_end(void *state, struct profile_process *process)
{
    (void)process;
    struct inheritance *inheritance = state;
    struct ancestor *own = &inheritance->own;
    range_map_deinit(&inheritance->inherited);
    for (size_t i = 0; i < own->block_count; i++)
        own->blocks[i].range.value = loader_export_stack(inheritance->loader, own->blocks[i].stack);
    if (own->fork_count)
        *ARRAY_PUSH(inheritance->ancestors, inheritance->ancestor_count,
                    inheritance->ancestor_capacity) = *own;
}

static bool is_parent(const struct ancestor *ancestor, const struct profile_process *child)
{
    const struct dump_header *parent = &ancestor->process->dump->header;
    return parent->pid == child->dump->header.parent_pid &&
           strcmp(parent->host, child->dump->header.host) == 0 &&
           ancestor->fork_times[0] <= child->start_ns;
}

/* Adds the blocks that were live at the child's fork, except where a nearer ancestor has one. */
static void inherit(struct inheritance *inheritance, const struct ancestor *ancestor,
                    uint64_t start_ns)
{
    struct range_map *inherited = &inheritance->inherited;
    size_t fork = ancestor->fork_count - 1;
    while (fork && ancestor->fork_times[fork] > start_ns)
        fork--;
    uint64_t fork_ns = ancestor->fork_times[fork];
    for (size_t i = 0; i < ancestor->block_count; i++) {
        const struct fork_block *fork_block = &ancestor->blocks[i];
        if (fork_block->start_ns > fork_ns || fork_ns > fork_block->end_ns ||
            range_map_overlapping(inherited, fork_block->range.start, fork_block->range.end))
            continue;
        range_map_put(inherited, fork_block->range);
        if (fork_block->is_shared) {
            inheritance->has_several_shared |=
                inheritance->shared_node && inheritance->shared_node != fork_block->range.value;
            inheritance->shared_node = fork_block->range.value;
        }
    }
}

static void gather(struct inheritance *inheritance)
{
    const struct profile_process *child = inheritance->own.process;
    for (size_t i = inheritance->ancestor_count;
         i-- > 0 && child->dump->header.flags & DUMP_FORKED;) {
        const struct ancestor *ancestor = &inheritance->ancestors[i];
        if (is_parent(ancestor, child)) {
            inherit(inheritance, ancestor, child->start_ns);
            child = ancestor->process;
        }
    }
    inheritance->is_gathered = true;
}

static const struct inheritance *gathered(struct loader *loader)
{
    struct inheritance *inheritance =
        profile_observer(loader_profile(loader), &inheritance_observer);
    if (!inheritance->is_gathered)
        gather(inheritance);
    return inheritance;
}

enum loader_stack inherited_shared_stack(struct loader *loader)
{
    const struct inheritance *inheritance = gathered(loader);
    if (inheritance->has_several_shared)
        return loader_label(loader, 0, NODE_LABEL, "[mapped files]");
    return inheritance->shared_node ? loader_import_stack(loader, inheritance->shared_node) : 0;
}

enum loader_stack inherited_stack(struct loader *loader, uint64_t address)
{
    const struct range *range = range_map_holding(&gathered(loader)->inherited, address);
    return range && range->value ? loader_import_stack(loader, range->value) : 0;
}

static void *inheritance_create(struct loader *loader)
{
    struct inheritance *inheritance = xcalloc(1, sizeof(*inheritance));
    inheritance->loader = loader;
    memory_subscribe(loader, LARGE_BLOCK_ENDED, block_ended, inheritance);
    return inheritance;
}

static void inheritance_destroy(void *state)
{
    struct inheritance *inheritance = state;
    for (size_t i = 0; i < inheritance->ancestor_count; i++) {
        free(inheritance->ancestors[i].fork_times);
        free(inheritance->ancestors[i].blocks);
    }
    free(inheritance->ancestors);
    free(inheritance);
}

const struct observer inheritance_observer = {
    .kinds = KIND_BIT(DUMP_FORK),
    .needs = {&heap_observer},
    .create = inheritance_create,
    .begin = inheritance_begin,
    .record = inheritance_record,
    .end = inheritance_end,
    .destroy = inheritance_destroy,
};
