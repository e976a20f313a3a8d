/*
 * One register sample, laid over the routines of its innermost frames. It gives the value of a term
 * from the registers that hold it, from its operands, or backwards from what was made of it.
 */
#ifndef PROFINJ_DIAGNOSE_MACHINE_SCENE_H
#define PROFINJ_DIAGNOSE_MACHINE_SCENE_H

#include "analyzer/diagnose/machine/routine.h"
#include "preload/dump/format.h"

enum {
    SCENE_MAX_FRAMES = 3,
    SCENE_MAX_FACTS = 96,
    /* A question about a scene visits at most this many terms, and then has no answer. */
    SCENE_EFFORT = 600,
};

/* Where a frame was: at the next instruction to run, or at its call. */
struct scene_place {
    const struct routine *routine;
    uint64_t bias;
    uint32_t operation;
};

struct snapshot {
    uint64_t registers[REGISTER_COUNT];
    struct dump_word words[DUMP_MAX_WORDS];
    size_t word_count;
    struct scene_place places[SCENE_MAX_FRAMES]; /* innermost first */
    size_t place_count;
};

struct fact {
    uint32_t term;
    int64_t value;
};

struct scene_frame {
    const struct routine *routine;
    uint64_t bias;
    uint32_t operation;
    uint32_t held[HOLDER_COUNT];
    struct fact facts[SCENE_MAX_FACTS];
    size_t fact_count;
};

struct scene {
    const struct snapshot *snapshot;
    struct scene_frame frames[SCENE_MAX_FRAMES];
    size_t frame_count;
    int effort;
    bool assumes;
};

/* A term or an operation, in one frame of a scene. */
struct scene_ref {
    uint32_t frame;
    uint32_t index;
};

/* The snapshot must outlive the scene. */
void scene_init(struct scene *scene, const struct snapshot *snapshot);

bool scene_value(struct scene *scene, struct scene_ref term, int64_t *value);

/* With made-up numbers for what is unknown. They cancel in the difference of related terms. */
int64_t scene_assumed_value(struct scene *scene, struct scene_ref term);

/* An address term's value; or else that in the next iteration, or that of its base. */
bool scene_address_nearby(struct scene *scene, struct scene_ref term, uint64_t *address);

/* Moves on to a loop's next iteration, as far as what it carries over is known. */
void scene_advance(struct scene *scene, uint32_t frame, uint32_t loop);

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, size_t size, int64_t *value);

/* The caller's term for a TERM_ENTRY; its index is 0 where the scene has no caller. */
struct scene_ref scene_argument(const struct scene *scene, struct scene_ref entry);

static inline const struct term *scene_term(const struct scene *scene, struct scene_ref term)
{
    return &scene->frames[term.frame].routine->terms[term.index];
}

static inline const struct operation *scene_operation(const struct scene *scene,
                                                      struct scene_ref operation)
{
    return &scene->frames[operation.frame].routine->operations[operation.index];
}

/* Another term or operation of the same frame. */
static inline struct scene_ref ref_beside(struct scene_ref ref, uint32_t index)
{
    return (struct scene_ref){ref.frame, index};
}

static inline bool ref_equals(struct scene_ref a, struct scene_ref b)
{
    return a.frame == b.frame && a.index == b.index;
}

static inline struct scene_ref scene_input(const struct scene *scene, struct scene_ref choice,
                                           size_t input)
{
    const struct routine *routine = scene->frames[choice.frame].routine;
    return ref_beside(choice, routine->inputs[routine->terms[choice.index].a + input]);
}

/* The term for the address that an operation accesses. */
static inline struct scene_ref scene_access(const struct scene *scene, struct scene_ref operation)
{
    return ref_beside(operation, scene_operation(scene, operation)->access);
}

static inline bool is_pointer_like(int64_t value)
{
    return value >= 1 << 22 && value < INT64_C(1) << 47;
}

static inline uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

#endif
