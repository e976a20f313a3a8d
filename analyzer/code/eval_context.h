/*
 * Evaluates terms for one register sample, in its innermost frames. A term's value comes from a
 * register that holds it, from its operands, or by solving an instruction that used it.
 */
#ifndef PROFINJ_CODE_EVAL_CONTEXT_H
#define PROFINJ_CODE_EVAL_CONTEXT_H

#include "analyzer/code/function_cfg.h"
#include "preload/common/format.h"

enum {
    EVAL_MAX_FRAMES = 3,
    EVAL_MAX_KNOWN = 96,
    /* A query gives up after it has visited this many terms. */
    EVAL_MAX_VISITS = 600,
};

/* Where a frame was: at the next instruction to run, or at its call. */
struct frame_position {
    const struct function_cfg *cfg;
    uint64_t bias;
    uint32_t operation;
};

struct register_snapshot {
    uint64_t registers[ARCH_MAX_REGISTERS];
    struct dump_word words[DUMP_MAX_WORDS];
    size_t word_count;
    struct frame_position positions[EVAL_MAX_FRAMES]; /* innermost first */
    size_t position_count;
};

struct known_value {
    uint32_t term;
    int64_t value;
};

struct eval_frame {
    const struct function_cfg *cfg;
    uint64_t bias;
    uint32_t operation;
    uint32_t held[STORAGE_COUNT]; /* the term in each storage location */
    struct known_value known[EVAL_MAX_KNOWN];
    size_t known_count;
};

struct eval_context {
    const struct arch *arch;
    const struct register_snapshot *snapshot;
    struct eval_frame frames[EVAL_MAX_FRAMES];
    size_t frame_count;
    int visits_left;       /* of the current query */
    bool invents_unknowns; /* see eval_assumed_value() */
};

/* The index of a term or an operation, and its frame. */
struct eval_ref {
    uint32_t frame;
    uint32_t index;
};

/* The snapshot must outlive the context. */
void eval_init(struct eval_context *eval, const struct register_snapshot *snapshot);

bool eval_value(struct eval_context *eval, struct eval_ref term, int64_t *value);

/* Uses arbitrary numbers for unknown terms. They cancel in the difference of related terms. */
int64_t eval_assumed_value(struct eval_context *eval, struct eval_ref term);

/* The value of an address term; failing that, its value in the next iteration, or its base. */
bool eval_address_nearby(struct eval_context *eval, struct eval_ref term, uint64_t *address);

/* Advances to a loop's next iteration, with those loop-carried values that are known. */
void eval_advance(struct eval_context *eval, uint32_t frame, uint32_t loop);

bool snapshot_read(const struct register_snapshot *snapshot, uint64_t address, size_t size,
                   int64_t *value);

/* The caller's term for a TERM_ENTRY; its index is 0 in the outermost frame. */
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
static inline struct eval_ref ref_sibling(struct eval_ref ref, uint32_t index)
{
    return (struct eval_ref){ref.frame, index};
}

static inline bool ref_equals(struct eval_ref a, struct eval_ref b)
{
    return a.frame == b.frame && a.index == b.index;
}

static inline struct eval_ref eval_input(const struct eval_context *eval, struct eval_ref phi,
                                         size_t input)
{
    const struct function_cfg *cfg = eval->frames[phi.frame].cfg;
    return ref_sibling(phi, cfg->inputs[cfg->terms[phi.index].a + input]);
}

/* The term for the address that an operation accesses. */
static inline struct eval_ref eval_access(const struct eval_context *eval,
                                          struct eval_ref operation)
{
    return ref_sibling(operation, eval_operation(eval, operation)->access);
}

static inline uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

#endif
