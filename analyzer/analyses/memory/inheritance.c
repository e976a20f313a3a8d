#include "analyzer/analyses/memory/inheritance.h"

#include <string.h>

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/range_map.h"

/* A block that was live at a fork. */
struct heirloom {
    struct range range; /* its value is the node_id of `stack`, once the process ends */
    enum dump_stack stack;
    uint64_t start_ns;
    uint64_t end_ns;
};

/* What a process that forked leaves to its children. */
struct estate {
    const struct profile_process *process;
    uint64_t *fork_times;
    size_t fork_count;
    size_t fork_capacity;
    struct heirloom *heirlooms;
    size_t heirloom_count;
    size_t heirloom_capacity;
};

struct inheritance {
    struct loader *loader;
    struct estate *estates; /* oldest first */
    size_t estate_count;
    size_t estate_capacity;

    /* Of the process being replayed. */
    struct estate own;
    struct range_map inherited; /* each value is a node */
    bool is_gathered;
};

static void block_ended(void *state, const struct block *block, uint64_t time_ns)
{
    struct estate *own = &((struct inheritance *)state)->own;
    if (own->fork_count && block->context.time_ns <= own->fork_times[own->fork_count - 1])
        *ARRAY_PUSH(own->heirlooms, own->heirloom_count, own->heirloom_capacity) =
            (struct heirloom){{block->address, block->address + block->size, 0},
                              block->context.stack,
                              block->context.time_ns,
                              time_ns};
}

static void inheritance_record(void *state, const struct record *record)
{
    struct estate *own = &((struct inheritance *)state)->own;
    *ARRAY_PUSH(own->fork_times, own->fork_count, own->fork_capacity) = record->context.time_ns;
}

static void inheritance_begin(void *state, struct profile_process *process)
{
    struct inheritance *inheritance = state;
    inheritance->own = (struct estate){.process = process};
    inheritance->is_gathered = false;
}

static void inheritance_end(void *state, struct profile_process *process)
{
    (void)process;
    struct inheritance *inheritance = state;
    struct estate *own = &inheritance->own;
    range_map_deinit(&inheritance->inherited);
    for (size_t i = 0; i < own->heirloom_count; i++)
        own->heirlooms[i].range.value =
            loader_export_stack(inheritance->loader, own->heirlooms[i].stack);
    if (own->fork_count)
        *ARRAY_PUSH(inheritance->estates, inheritance->estate_count, inheritance->estate_capacity) =
            *own;
}

static bool is_parent(const struct estate *estate, const struct profile_process *child)
{
    const struct dump_header *parent = &estate->process->dump->header;
    return parent->pid == child->dump->header.parent_pid &&
           strcmp(parent->host, child->dump->header.host) == 0 &&
           estate->fork_times[0] <= child->start_ns;
}

/* Enters what was live at the last fork before a child began, unless something newer is there. */
static void inherit(struct range_map *inherited, const struct estate *estate, uint64_t start_ns)
{
    size_t fork = estate->fork_count - 1;
    while (fork && estate->fork_times[fork] > start_ns)
        fork--;
    uint64_t fork_ns = estate->fork_times[fork];
    for (size_t i = 0; i < estate->heirloom_count; i++) {
        const struct heirloom *heirloom = &estate->heirlooms[i];
        if (heirloom->start_ns <= fork_ns && fork_ns <= heirloom->end_ns &&
            !range_map_overlapping(inherited, heirloom->range.start, heirloom->range.end))
            range_map_put(inherited, heirloom->range);
    }
}

static void gather(struct inheritance *inheritance)
{
    const struct profile_process *child = inheritance->own.process;
    for (size_t i = inheritance->estate_count;
         i-- > 0 && child->dump->header.flags & DUMP_FORKED;) {
        const struct estate *estate = &inheritance->estates[i];
        if (is_parent(estate, child)) {
            inherit(&inheritance->inherited, estate, child->start_ns);
            child = estate->process;
        }
    }
    inheritance->is_gathered = true;
}

enum loader_stack inherited_stack(struct loader *loader, uint64_t address)
{
    struct inheritance *inheritance =
        profile_observer(loader_profile(loader), &inheritance_observer);
    if (!inheritance->is_gathered)
        gather(inheritance);
    const struct range *range = range_map_holding(&inheritance->inherited, address);
    return range && range->value ? loader_import_stack(loader, range->value) : 0;
}

static void *inheritance_create(struct loader *loader)
{
    struct profile *profile = loader_profile(loader);
    struct inheritance *inheritance = xcalloc(1, sizeof(*inheritance));
    inheritance->loader = loader;
    heap_listen_to_large(profile_observer(profile, &heap_observer),
                         (struct heap_listener){.state = inheritance, .end = block_ended});
    return inheritance;
}

static void inheritance_destroy(void *state)
{
    struct inheritance *inheritance = state;
    for (size_t i = 0; i < inheritance->estate_count; i++) {
        free(inheritance->estates[i].fork_times);
        free(inheritance->estates[i].heirlooms);
    }
    free(inheritance->estates);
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
