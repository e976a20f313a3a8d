#include "analyzer/analyses/diagnose/sites.h"

#include <math.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/dump/replay.h"

#define NO_SITE UINT32_MAX

struct stack_site {
    uint32_t id; /* a site's index plus 1, NO_SITE, or 0 if not looked up yet */
    enum node_id node;
    uint64_t blocks;
};

struct sites {
    struct loader *loader;
    struct profile *profile;
    struct heap *heap;
    struct site_line *items;
    size_t capacity;
    struct line_numbers lines;

    /* Of the process being replayed. */
    struct stack_site *by_stack;
    uint64_t start_ns;
    uint64_t end_ns;
    double life_per_ns; /* 1 / (end_ns - start_ns) */
    bool is_long_lived;
};

static uint32_t add_site(struct sites *sites, enum dump_stack stack)
{
    struct profile *profile = sites->profile;
    enum node_id leaf = loader_node(sites->loader, METRIC_ALLOC, stack);
    enum node_id node = sites->by_stack[stack].node = blame_node(profile, leaf);
    if (!node)
        return NO_SITE;
    const struct frame *frame = profile->nodes[node].frame;
    size_t index = line_numbers_add(&sites->lines, frame);
    sites->items = array_reserve(sites->items, sizeof(*sites->items), index + 1, &sites->capacity);
    if (!sites->items[index].frame)
        sites->items[index] = (struct site_line){.frame = frame, .is_exact = true};
    /* libstdc++ does not count: std::string allocates only what it is asked to. */
    const struct module *module = profile->nodes[leaf].frame->function->module;
    sites->items[index].is_by_library |=
        module->is_system && !starts_with(module->name, "libstdc++");
    return index + 1;
}

static struct site_line *site_at(struct sites *sites, const struct sample_context *context)
{
    if (!loader_selects(sites->loader, context))
        return NULL;
    uint32_t *id = &sites->by_stack[context->stack].id;
    if (!*id)
        *id = add_site(sites, context->stack);
    return *id == NO_SITE ? NULL : &sites->items[*id - 1];
}

static struct site_line *site_of(struct sites *sites, const struct block *block)
{
    return block->flags & DUMP_MAP_NO_ACCESS ? NULL : site_at(sites, &block->context);
}

/* How much of the process's life has passed, from 0 to 1. */
static double progress(const struct sites *sites, uint64_t time_ns)
{
    return time_ns > sites->start_ns
               ? (double)(int64_t)(time_ns - sites->start_ns) * sites->life_per_ns
               : 0;
}

static void change_live(struct sites *sites, struct site_line *site, double bytes, double count,
                        uint64_t time_ns)
{
    double passed = progress(sites, time_ns);
    site->live_bytes += bytes;
    site->live_count += count;
    if (site->earlier_peak_count + site->live_count > site->peak_count)
        site->peak_count = site->earlier_peak_count + site->live_count;
    if (site->earlier_peak_bytes + site->live_bytes > site->peak_bytes) {
        site->peak_bytes = site->earlier_peak_bytes + site->live_bytes;
        if (sites->is_long_lived)
            site->last_peak = passed;
    }
    if (sites->is_long_lived && passed < 1) {
        site->changes[(size_t)(passed * SITE_STEPS)] += bytes;
        site->step_ns = (double)(sites->end_ns - sites->start_ns) / SITE_STEPS;
    }
}

static void add_activity(struct sites *sites, struct site_line *site, enum dump_stack id,
                         const struct site_activity *activity, uint64_t time_ns)
{
    struct stack_site *stack = &sites->by_stack[id];
    const struct profile_node *nodes = sites->profile->nodes;
    site->has_other_callers |=
        site->node && !frame_same_line(nodes[nodes[site->node].parent].frame,
                                       nodes[nodes[stack->node].parent].frame);
    stack->blocks += activity->recorded;
    if (stack->blocks > site->node_blocks) {
        site->node = stack->node;
        site->node_blocks = stack->blocks;
    }
    site->total.recorded += activity->recorded;
    site->total.count += activity->count;
    site->total.bytes += activity->bytes;
    site->total.resized += activity->resized;
    site->total.largest =
        activity->largest > site->total.largest ? activity->largest : site->total.largest;
    site->is_exact &= activity->count == (double)activity->recorded;
    site->total.freed += activity->freed;
    site->total.freed_bytes += activity->freed_bytes;
    site->total.lifetime_ns += activity->lifetime_ns;
    change_live(sites, site, activity->bytes - activity->freed_bytes,
                activity->count - activity->freed, time_ns);
}

static void add_small_blocks(void *state, struct memory_event event)
{
    struct sites *sites = state;
    const struct sample_context *context = &event.site->context;
    struct site_line *site = site_at(sites, context);
    if (!site)
        return;
    site->is_heap = true;
    add_activity(sites, site, context->stack, &event.site->activity, event.time_ns);
}

static void begin_block(void *state, struct memory_event event)
{
    const struct block *block = event.block;
    struct sites *sites = state;
    struct site_line *site = site_of(sites, block);
    if (!site)
        return;
    site->is_heap |= !(block->flags & BLOCK_MAPPING);
    site->is_file |= !!(block->flags & DUMP_MAP_FILE);
    struct site_activity activity = {0};
    site_activity_add_allocation(&activity, block, block_count(block).value, block_bytes(block));
    add_activity(sites, site, block->context.stack, &activity, block->context.time_ns);
}

static void end_block(void *state, struct memory_event event)
{
    const struct block *block = event.block;
    struct sites *sites = state;
    struct site_line *site = block->flags & BLOCK_AT_EXIT ? NULL : site_of(sites, block);
    if (!site)
        return;
    struct site_activity activity = {0};
    site_activity_add_free(&activity, block, event.time_ns, block_count(block).value,
                           block_bytes(block));
    add_activity(sites, site, block->context.stack, &activity, event.time_ns);
}

static void sites_record_fault(void *state, const struct record *record)
{
    struct sites *sites = state;
    uint64_t address = sites->is_long_lived ? record->fault.address : 0;
    const struct block *block = address ? heap_block_at(sites->heap, address) : NULL;
    struct site_line *site = block ? site_of(sites, block) : NULL;
    if (site)
        site->last_fault = progress(sites, record->context.time_ns);
}

static void sites_begin(void *state, struct profile_process *process)
{
    struct sites *sites = state;
    const struct filter *filter = &sites->profile->query.filter;
    sites->by_stack = xcalloc(process->dump->node_count, sizeof(*sites->by_stack));
    sites->start_ns = process->start_ns > filter->from_ns ? process->start_ns : filter->from_ns;
    sites->end_ns = dump_last_time_ns(process->dump);
    if (filter_end_ns(filter) < sites->end_ns)
        sites->end_ns = filter->to_ns;
    sites->life_per_ns = 1 / fmax(1, (double)sites->end_ns - (double)sites->start_ns);
    /* A short process, like each compiler in a build, grows all its life without leaking. */
    sites->is_long_lived = sites->end_ns > sites->start_ns &&
                           sites->end_ns - sites->start_ns >= sites->start_ns - filter->from_ns;
}

static void sites_end(void *state, struct profile_process *process)
{
    (void)process;
    struct sites *sites = state;
    free(sites->by_stack);
    for (size_t i = 0; i < sites->lines.count; i++) {
        struct site_line *site = &sites->items[i];
        site->live_bytes = site->live_count = 0;
        site->earlier_peak_bytes = site->peak_bytes;
        site->earlier_peak_count = site->peak_count;
    }
}

static void *sites_create(struct loader *loader)
{
    struct sites *sites = xcalloc(1, sizeof(*sites));
    sites->loader = loader;
    sites->profile = loader_profile(loader);
    sites->heap = profile_observer(sites->profile, &heap_observer);
    memory_subscribe(loader, LARGE_BLOCK_BEGAN, begin_block, sites);
    memory_subscribe(loader, LARGE_BLOCK_ENDED, end_block, sites);
    memory_subscribe(loader, SITE_WAS_ACTIVE, add_small_blocks, sites);
    return sites;
}

static void sites_destroy(void *state)
{
    struct sites *sites = state;
    id_map_deinit(&sites->lines.ids);
    free(sites->items);
    free(sites);
}

const struct observer sites_observer = {
    .kinds = KIND_BIT(DUMP_FAULT),
    .needs = {&heap_observer},
    .create = sites_create,
    .begin = sites_begin,
    .record = sites_record_fault,
    .end = sites_end,
    .destroy = sites_destroy,
};

const struct site_line *sites_list(const struct profile *profile, size_t *count)
{
    const struct sites *sites = profile_observer(profile, &sites_observer);
    *count = sites->lines.count;
    return sites->items;
}

const struct site_line *sites_find(const struct profile *profile, const struct frame *frame)
{
    const struct sites *sites = profile_observer(profile, &sites_observer);
    size_t index = frame ? line_numbers_find(&sites->lines, frame) : SIZE_MAX;
    return index == SIZE_MAX ? NULL : &sites->items[index];
}
