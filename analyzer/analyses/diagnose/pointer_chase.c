#include <math.h>

#include "analyzer/analyses/diagnose/sites.h"
#include "analyzer/analyses/diagnose/slow_accesses.h"
#include "analyzer/base/alloc.h"

enum {
    /* A larger block is an array or a pool, and not one node. */
    MAX_NODE_BYTES = 16 << 10,
    /* The prefetcher follows shorter hops. In a pool, it follows any that stay on the page. */
    FAR_HOP = 256,
    MAX_NEAR_HOP = 1024,
    FAR_HOP_IN_POOL = 4096,
};

#define MIN_FAR_PART (1.0 / 3)
/* Loads through an array of pointers overlap, so more of the time must go to them. */
#define MIN_UNLINKED_SHARE 0.25

struct pair {
    uint64_t key;
    uint64_t value;
};

/* What a group's register samples show of the nodes' places in memory. */
struct layout {
    bool is_linked;
    bool has_own_blocks; /* each node is a heap block */
    double span;         /* of the middle four fifths of the addresses, scaled up to all */
    double distinct;     /* the part of the addresses that are on a cache line of their own */
    double far;          /* the part of the steps that go far; NAN if too few were seen */
};

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    return COMPARE(a->key, b->key);
}

static bool is_node(const struct target *target)
{
    return target->site && target->size <= MAX_NODE_BYTES;
}

static void measure_spread(const struct slow_access_group *group, struct layout *layout)
{
    AUTO_FREE struct pair *lines = xcalloc(group->count, sizeof(*lines));
    for (size_t i = 0; i < group->count; i++)
        lines[i].key = group->items[i].chain.node / CACHE_LINE;
    qsort(lines, group->count, sizeof(*lines), compare_pairs);
    size_t distinct = 1;
    for (size_t i = 1; i < group->count; i++)
        distinct += lines[i].key != lines[i - 1].key;
    size_t tenth = group->count / 10;
    layout->span =
        (double)(lines[group->count - 1 - tenth].key - lines[tenth].key) * CACHE_LINE / 0.8;
    layout->distinct = (double)distinct / (double)group->count;
}

static double far_hops(const struct slow_access_group *group, uint64_t limit)
{
    double seen = 0;
    double far = 0;
    for (size_t i = 0; i < group->count; i++) {
        seen += group->items[i].chain.hop != 0;
        far += group->items[i].chain.hop >= limit;
    }
    return seen >= MIN_REGISTER_SAMPLES ? far / seen : NAN;
}

/* 0 where the objects lie in the order of the pointers to them, and about 1 where at random. */
static double disorder(const struct slow_access_group *group)
{
    AUTO_FREE struct pair *pairs = xcalloc(group->count, sizeof(*pairs));
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        if (group->items[i].chain.slot)
            pairs[count++] = (struct pair){group->items[i].chain.slot, group->items[i].chain.node};
    qsort(pairs, count, sizeof(*pairs), compare_pairs);
    double rises = 0;
    double falls = 0;
    for (size_t i = 1; i < count; i++) {
        rises += pairs[i].value > pairs[i - 1].value + FAR_HOP;
        falls += pairs[i].value + FAR_HOP < pairs[i - 1].value;
    }
    return count >= 2 * MIN_REGISTER_SAMPLES ? 2 * fmin(rises, falls) / (double)(count - 1) : NAN;
}

static struct layout measure_layout(const struct slow_access_group *group)
{
    double linked_ns = 0;
    double node_ns = 0;
    double node_bytes = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct slow_access *slow_access = &group->items[i];
        linked_ns += slow_access->chain.is_linked ? slow_access->sample->ns : 0;
        if (is_node(slow_access->target)) {
            node_ns += slow_access->sample->ns;
            node_bytes += slow_access->sample->ns * (double)slow_access->target->size;
        }
    }
    struct layout layout = {.is_linked = linked_ns >= group->ns / 4,
                            .has_own_blocks = node_ns >= group->ns / 2};
    measure_spread(group, &layout);
    /* A hop to the very next block is in order. */
    double next_block = fmin(node_bytes / fmax(node_ns, 1) + CACHE_LINE, MAX_NEAR_HOP);
    double limit = layout.has_own_blocks ? fmax(FAR_HOP, next_block) : FAR_HOP_IN_POOL;
    layout.far = layout.is_linked ? far_hops(group, (uint64_t)limit) : disorder(group);
    return layout;
}

static bool is_scattered(const struct layout *layout, double share)
{
    if (layout->span < LARGE_DATA || layout->distinct < 0.5)
        return false;
    if (!layout->is_linked)
        return layout->has_own_blocks && layout->far >= 0.5 && share >= MIN_UNLINKED_SHARE;
    return isnan(layout->far) ? layout->has_own_blocks : layout->far >= MIN_FAR_PART;
}

static bool on_same_line(const struct slow_access *a, const struct slow_access *b)
{
    return frame_same_line(a->frame, b->frame);
}

static bool from_same_site(const struct slow_access *a, const struct slow_access *b)
{
    return a->target->site && a->target->site == b->target->site;
}

void report_chase(const struct profile *profile, const struct slow_access_group *group,
                  struct findings *findings)
{
    struct layout layout = measure_layout(group);
    const struct target *target = group_typical(group, from_same_site)->target;
    const struct site_line *site = sites_find(profile, blame_frame(profile, target->site));
    bool has_nodes = layout.has_own_blocks && site;
    double bytes = has_nodes                    ? site->peak_bytes
                   : target->size >= LARGE_DATA ? (double)target->size
                                                : layout.span;
    /* At this size, a site's bytes rest on two or three sampled blocks. */
    if (!is_scattered(&layout, group->share) || bytes < LARGE_DATA / 2.0)
        return;

    const struct slow_access *typical = group_typical(group, on_same_line);
    struct finding *finding =
        findings_add(findings, FINDING_POINTER_CHASE, typical->frame, group->share);
    finding->chase = (struct chase_finding){
        .is_linked = layout.is_linked,
        .has_own_blocks = has_nodes,
        .blocks.value = target->size >= LARGE_DATA ? 1 : NAN,
        .bytes = bytes,
        .far_share = layout.far,
        .module = typical->sample->snapshot.positions[0].cfg->module,
        .origin = {blame_frame(profile, target->site), target->variable},
    };
    if (has_nodes) {
        finding->chase.blocks = site_line_count(site, site->peak_count);
        finding->chase.node_bytes = site->total.bytes / site->total.count;
    }
}
