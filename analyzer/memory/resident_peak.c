#include <math.h>

#include "analyzer/memory/residency_state.h"

struct survey survey_decode(const struct record *record)
{
    struct cursor fields = record->fields;
    struct survey survey;
    survey.faults = cursor_field(&fields);
    survey.resident = cursor_field(&fields);
    survey.shared = cursor_field(&fields);
    survey.allocator = cursor_field(&fields);
    survey.stacks = cursor_field(&fields);
    survey.program_data = cursor_field(&fields);
    return survey;
}

/* Moves bytes from the rest to a part, as far as the rest has them. */
static void take(struct resident_peak *peak, enum resident_part part, double bytes)
{
    uint64_t *rest = &peak->parts[RESIDENT_REST];
    uint64_t taken = bytes >= (double)*rest ? *rest : (uint64_t)fmax(bytes, 0);
    peak->parts[part] += taken;
    *rest -= taken;
}

/*
 * The figures may add up to more than the whole: some are estimates, and a page that was only read
 * looks resident without being counted. So the surest are served first.
 */
struct resident_peak resident_split(const struct survey *survey, double heap_bytes,
                                    const struct watched_totals *watched)
{
    struct resident_peak peak = {.bytes = survey->resident, .seen_bytes = survey->resident};
    peak.parts[RESIDENT_REST] = survey->resident;
    double shared = fmin(watched->in_shared_mappings, (double)survey->shared);
    double allocator = (double)survey->allocator - watched->in_break;
    double in_use = fmax(heap_bytes - watched->absent_from_blocks, 0);
    if (survey->allocator)
        in_use = fmin(in_use, allocator);
    take(&peak, RESIDENT_FILES, (double)survey->shared - shared);
    take(&peak, RESIDENT_STACKS, (double)survey->stacks);
    take(&peak, RESIDENT_DATA, (double)survey->program_data);
    take(&peak, RESIDENT_MAPPINGS, watched->in_private_mappings + shared);
    take(&peak, RESIDENT_HEAP, in_use);
    take(&peak, RESIDENT_ALLOCATOR, allocator - in_use);
    return peak;
}
