/*
 * One register sample, laid over the routines of its innermost frames. It gives the value of a term
 * from the registers that hold it, from its operands, or backwards from what was made of it.
 */
#ifndef PROFINJ_CODE_EVAL_CONTEXT_H
#define PROFINJ_CODE_EVAL_CONTEXT_H

#include "analyzer/code/function_cfg.h"
#include "preload/common/format.h"

enum {
    EVAL_MAX_FRAMES = 3,
    EVAL_MAX_FACTS = 96,
    /* A question about a scene visits at most this many terms, and then has no answer. */
    EVAL_EFFORT = 600,
};

/* Where a frame was: at the next instruction to run, or at its call. */
struct frame_position {
    const struct function_cfg *cfg;
    uint64_t bias;
    uint32_t operation;
};

struct snapshot {
    uint64_t registers[ARCH_MAX_REGISTERS];
    struct dump_word words[DUMP_MAX_WORDS];
    size_t word_count;
    struct frame_position places[EVAL_MAX_FRAMES]; /* innermost first */
    size_t place_count;
};

struct fact {
    uint32_t term;
    int64_t value;
};

struct eval_frame {
    const struct function_cfg *cfg;
    uint64_t bias;
    uint32_t operation;
    uint32_t held[STORAGE_COUNT];
    struct fact facts[EVAL_MAX_FACTS];
    size_t fact_count;
};

struct eval_context {
    const struct arch *arch;
    const struct snapshot *snapshot;
    struct eval_frame frames[EVAL_MAX_FRAMES];
    size_t frame_count;
    int effort;
    bool assumes;
};

/* A term or an operation, in one frame of a scene. */
struct eval_ref {
    uint32_t frame;
    uint32_t index;
};

/* The snapshot must outlive the scene. */
void eval_init(struct eval_context *eval, const struct snapshot *snapshot);

bool eval_value(struct eval_context *eval, struct eval_ref term, int64_t *value);

/* With made-up numbers for what is unknown. They cancel in the difference of related terms. */
int64_t eval_assumed_value(struct eval_context *eval, struct eval_ref term);

/* An address term's value; or else that in the next iteration, or that of its base. */
bool eval_address_nearby(struct eval_context *eval, struct eval_ref term, uint64_t *address);

/* Moves on to a loop's next iteration, as far as what it carries over is known. */
void eval_advance(struct eval_context *eval, uint32_t frame, uint32_t loop);

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, size_t size, int64_t *value);

/* The caller's term for a TERM_ENTRY; its index is 0 where the scene has no caller. */
struct eval_ref eval_argument(const struct eval_context *eval, struct eval_ref entry);

static inline const struct term *eval_term(const struct eval_context *eval, struct eval_ref term)
{
    return &eval->frames[term.frame].cfg->terms[term.index];
}

static inline const struct operation *eval_operation(const struct eval_context *eval,
                                                     struct eval_ref operation)
{
    return &eval->frames[operation.frame].cfg->operations[operation.index];
}

/* Another term or operation of the same frame. */
static inline struct eval_ref ref_beside(struct eval_ref ref, uint32_t index)
{
    return (struct eval_ref){ref.frame, index};
}

static inline bool ref_equals(struct eval_ref a, struct eval_ref b)
{
    return a.frame == b.frame && a.index == b.index;
}

static inline struct eval_ref eval_input(const struct eval_context *eval, struct eval_ref choice,
                                         size_t input)
{
    const struct function_cfg *cfg = eval->frames[choice.frame].cfg;
    return ref_beside(choice, cfg->inputs[cfg->terms[choice.index].a + input]);
}

/* The term for the address that an operation accesses. */
static inline struct eval_ref eval_access(const struct eval_context *eval,
                                          struct eval_ref operation)
{
    return ref_beside(operation, eval_operation(eval, operation)->access);
}

static inline uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

#endif
