#include "analyzer/analyses/diagnose/slow_accesses.h"

static bool step_alike(const struct slow_access *a, const struct slow_access *b)
{
    return frame_same_line(a->frame, b->frame) && a->strided.stride == b->strided.stride &&
           a->strided.used == b->strided.used && a->target->site == b->target->site;
}

/* In a sieve or a shell sort the stride keeps changing. A better data layout would not help. */
static bool has_steady_step(const struct slow_access_group *group,
                            const struct slow_access *typical)
{
    double ns = 0;
    for (size_t i = 0; i < group->count; i++)
        ns += group->items[i].strided.stride == typical->strided.stride ? group->items[i].sample->ns
                                                                        : 0;
    return ns >= group->ns / 4;
}

static uint64_t greatest_divisor(uint64_t a, uint64_t b)
{
    return b ? greatest_divisor(b, a % b) : a;
}

/*
 * The distance between rows. Rows allocated one after another are evenly spaced, so it is the GCD
 * of the sampled distances. If that is implausible, it is the size of a row.
 */
static uint64_t row_distance(const struct slow_access_group *group,
                             const struct slow_access *typical)
{
    uint64_t distance = 0;
    for (size_t i = 0; i < group->count && typical->row; i++) {
        const struct slow_access *other = &group->items[i];
        if (other->row && other->target->site == typical->target->site)
            distance = greatest_divisor(distance, magnitude((int64_t)(other->row - typical->row)));
    }
    uint64_t size = typical->target->size;
    bool is_one_block = size >= LARGE_DATA && distance * typical->strided.steps <= size;
    if (distance >= CACHE_LINE && (is_one_block || !size || distance < 2 * size))
        return distance;
    return size >= LARGE_DATA ? 0 : size;
}

static const char *find_struct(const struct profile *profile, const struct slow_access *typical)
{
    const struct strided_access *strided = &typical->strided;
    if (strided->delta.is_variable || strided->delta.row.index ||
        strided->inner_stride != strided->stride)
        return NULL;
    const struct frame_position *place = &typical->sample->snapshot.positions[strided->level.frame];
    return symbols_struct_of_size(profile->symbols, place->cfg->module,
                                  place->cfg->operations[place->operation].address,
                                  strided->stride);
}

void report_stride(const struct profile *profile, const struct slow_access_group *group,
                   struct findings *findings)
{
    const struct slow_access *typical = group_typical(group, step_alike);
    if (!has_steady_step(group, typical))
        return;
    const struct strided_access *strided = &typical->strided;
    bool is_rows = strided->delta.row.index;
    uint64_t stride = is_rows ? row_distance(group, typical) : strided->inner_stride;
    double reach = (double)strided->steps * (double)(is_rows ? stride : strided->stride);
    if (is_rows && (stride < CACHE_LINE || reach < LARGE_DATA))
        return;
    bool is_measured = !is_rows && typical->target->size >= LARGE_DATA;
    double size = is_measured ? (double)typical->target->size : reach;
    const char *type = find_struct(profile, typical);
    if (strided->used >= CACHE_LINE && !type)
        return;

    findings_add(findings, FINDING_STRIDE, typical->frame, group->share)->stride =
        (struct stride_finding){
            .stride_bytes = stride,
            .source = is_rows                      ? STRIDE_ROWS
                      : strided->delta.is_variable ? STRIDE_REGISTER
                                                   : STRIDE_CONSTANT,
            .used_bytes = strided->used,
            .crosses_pages = stride >= profile_page_size(profile),
            .can_swap_loops = strided->outer_step != 0,
            .block_bytes = size,
            .is_lower_bound = !is_measured,
            .type = type,
            .loop = typical->loop,
            .origin = {blame_frame(profile, typical->target->site), typical->target->variable},
        };
}
