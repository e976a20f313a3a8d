#include "analyzer/profile/depth_limit.h"

#include "analyzer/base/alloc.h"
#include "preload/common/compiler.h"

enum {
    MAX_FRAMES = 1 << 25,
    MIN_DEPTH = 1024,
};

static uint64_t count_frames(const struct profile *profile, uint32_t metrics, uint32_t max_depth)
{
    uint64_t frames = 0;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct profile_series *series = &profile->series[metric];
        for (size_t i = 0; metrics & METRIC_BIT(metric) && i < series->count; i++)
            frames += MIN(profile->nodes[series->entries[i].stack].depth, max_depth);
    }
    return frames;
}

void depth_limit_init(struct depth_limit *limit, const struct profile *profile, uint32_t metrics)
{
    *limit = (struct depth_limit){.profile = profile};
    if (count_frames(profile, metrics, UINT32_MAX) <= MAX_FRAMES)
        return;
    uint32_t depth = MIN_DEPTH;
    while (count_frames(profile, metrics, 2 * depth) <= MAX_FRAMES)
        depth *= 2;
    limit->half = depth / 2;
    const struct location *label = symbols_placeholder(profile->symbols, "[skipped]");
    limit->skipped = (struct profile_node){label->frames, label, .kind = NODE_LABEL};
    limit->outer_ends = xcalloc(profile->node_count, sizeof(*limit->outer_ends));
    for (enum node_id node = 1; node < profile->node_count; node++)
        limit->outer_ends[node] = profile->nodes[node].depth <= limit->half
                                      ? node
                                      : limit->outer_ends[profile->nodes[node].parent];
}

size_t depth_limit_path(const struct depth_limit *limit, enum node_id leaf,
                        const struct profile_node **path)
{
    const struct profile_node *nodes = limit->profile->nodes;
    size_t count = 0;
    for (enum node_id node = leaf; node; node = nodes[node].parent) {
        if (depth_limit_skips(limit, leaf, &node))
            path[count++] = &limit->skipped;
        path[count++] = &nodes[node];
    }
    return count;
}

void depth_limit_deinit(struct depth_limit *limit)
{
    free(limit->outer_ends);
}
