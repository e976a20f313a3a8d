/* Reads the live records among an open dump's definitions. */
#ifndef PROFINJ_ANALYSES_MEASURE_LIVE_H
#define PROFINJ_ANALYSES_MEASURE_LIVE_H

#include <math.h>
#include <string.h>

#include "analyzer/dump/dump.h"
#include "preload/common/live_format.h"

/*
 * Gives the fields of the next definition of a kind, from `*index` on, which starts at 0. Returns
 * false at the end.
 */
static inline bool definition_next(const struct dump *dump, enum dump_kind kind, size_t *index,
                                   struct cursor *fields)
{
    while (*index < dump->definition_count) {
        const struct dump_definition *definition = &dump->definitions[(*index)++];
        if (definition->kind == kind) {
            *fields = definition->fields;
            return true;
        }
    }
    return false;
}

/* Copies the next `size` bytes. False if they are not all there. */
static inline bool cursor_copy(struct cursor *cursor, void *out, size_t size)
{
    struct cursor part = cursor_take(cursor, size);
    if (!cursor->failed)
        memcpy(out, part.next, size);
    return !cursor->failed;
}

/* Like definition_next() for a live record, whose struct it copies. `rest` is what follows that. */
static inline bool live_next(const struct dump *dump, enum dump_kind kind, size_t *index, void *out,
                             size_t size, struct cursor *rest)
{
    while (definition_next(dump, kind, index, rest)) {
        cursor_take(rest, DUMP_LIVE_PADDING);
        if (cursor_copy(rest, out, size))
            return true;
    }
    return false;
}

static inline void count_add(struct dump_count *sum, const struct dump_count *part)
{
    sum->value += part->value;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
}

/* The part of the time in which the event had a counter. */
static inline double count_coverage(const struct dump_count *count)
{
    return count->running_ns < count->enabled_ns
               ? (double)count->running_ns / (double)count->enabled_ns
               : 1;
}

/* Scaled to the whole time; NAN if the event never had a counter. */
static inline double count_scaled(const struct dump_count *count)
{
    double coverage = count_coverage(count);
    return coverage > 0 ? (double)count->value / coverage : NAN;
}

#endif
