#include "analyzer/diagnose/suspects.h"
#include "analyzer/render/units.h"

static bool step_alike(const struct suspect *a, const struct suspect *b)
{
    return frame_same_line(a->frame, b->frame) && a->sweep.stride == b->sweep.stride &&
           a->sweep.used == b->sweep.used && a->target->site == b->target->site;
}

/* In a sieve or a shell sort the step keeps changing. That is the algorithm, and not the layout. */
static bool has_steady_step(const struct suspect_group *group, const struct suspect *typical)
{
    double ns = 0;
    for (size_t i = 0; i < group->count; i++)
        ns += group->items[i].sweep.stride == typical->sweep.stride ? group->items[i].probe->ns : 0;
    return ns >= group->ns / 4;
}

static uint64_t greatest_divisor(uint64_t a, uint64_t b)
{
    return b ? greatest_divisor(b, a % b) : a;
}

/* Rows that were allocated one after another lie at equal distances. Else they are that long. */
static uint64_t row_distance(const struct suspect_group *group, const struct suspect *typical)
{
    uint64_t distance = 0;
    for (size_t i = 0; i < group->count && typical->row; i++) {
        const struct suspect *other = &group->items[i];
        if (other->row && other->target->site == typical->target->site)
            distance = greatest_divisor(distance, magnitude((int64_t)(other->row - typical->row)));
    }
    uint64_t size = typical->target->size;
    bool is_one_block = size >= LARGE_DATA && distance * typical->sweep.steps <= size;
    if (distance >= CACHE_LINE && (is_one_block || !size || distance < 2 * size))
        return distance;
    return size >= LARGE_DATA ? 0 : size;
}

static const char *find_struct(const struct profile *profile, const struct suspect *typical)
{
    const struct sweep *sweep = &typical->sweep;
    if (sweep->motion.is_variable || sweep->motion.row.index ||
        sweep->inner_stride != sweep->stride)
        return NULL;
    const struct scene_place *place = &typical->probe->snapshot.places[sweep->level.frame];
    return symbols_struct_of_size(profile->symbols, place->routine->module,
                                  place->routine->operations[place->operation].address,
                                  sweep->stride);
}

static const char *advice_for(const struct sweep *sweep, const char *type, uint64_t stride)
{
    if (sweep->outer_step)
        return "Swap the loops, so that the inner one runs along memory, or work in small tiles.";
    if (type || (!sweep->motion.is_variable && stride < DUMP_PAGE))
        return "Keep the fields that this loop uses in an array of their own.";
    return "Reorder the loops or the data, so that each step goes to the next element in memory.";
}

void report_stride(const struct profile *profile, const struct suspect_group *group,
                   struct findings *findings)
{
    const struct suspect *typical = group_typical(group, step_alike);
    if (!has_steady_step(group, typical))
        return;
    const struct sweep *sweep = &typical->sweep;
    bool is_rows = sweep->motion.row.index;
    uint64_t stride = is_rows ? row_distance(group, typical) : sweep->inner_stride;
    double reach = (double)sweep->steps * (double)(is_rows ? stride : sweep->stride);
    if (is_rows && (stride < CACHE_LINE || reach < LARGE_DATA))
        return;
    bool is_measured = !is_rows && typical->target->size >= LARGE_DATA;
    double size = is_measured ? (double)typical->target->size : reach;
    const char *type = find_struct(profile, typical);
    if (sweep->used >= CACHE_LINE && !type)
        return;

    struct finding *finding = findings_add(findings, "stride", typical->frame, group->share, "CPU");
    finding_say(finding, "Steps %s bytes at a time through %s%s%s",
                readable_count((double)stride).text, is_measured ? "" : "at least ",
                readable_bytes(size).text, is_rows ? " of rows" : "");
    finding_say_origin(profile, typical->target, finding);
    finding_say(finding, ", and uses %s of them. Every step is to a new %s.",
                readable_count((double)sweep->used).text,
                stride >= DUMP_PAGE ? "page" : "cache line");
    if (type)
        finding_say(finding, " The step is the size of %s.", type);
    if (is_rows)
        finding_say(finding, " The step is inferred from the rows that were sampled.");
    finding->advice = advice_for(sweep, type, stride);
    finding_note(finding, "stride_bytes", (double)stride);
    finding_note_text(finding, "stride_source",
                      is_rows                     ? "rows"
                      : sweep->motion.is_variable ? "register"
                                                  : "constant");
    finding_note(finding, "used_bytes", (double)sweep->used);
    finding_note(finding, "block_bytes", size);
    finding_note_text(finding, "struct", type);
    finding_note(finding, "loop_line", frame_line_number(typical->loop));
}
