#include "analyzer/code/iteration_delta.h"

enum {
    MAX_DEPTH = 40,
    /* An index that wraps around does so after at least this many steps. */
    WRAP_STEPS = 64,
};

struct delta_query {
    struct eval_context *eval;
    struct loop_level level;
    int visits_left;
    int depth;
};

static const struct iteration_delta unknown = {.is_known = false};
static const struct iteration_delta invariant = {.is_known = true};

static bool level_from(const struct eval_context *eval, uint32_t frame, uint32_t loop,
                       struct loop_level *level)
{
    while (!loop && ++frame < eval->frame_count)
        loop = cfg_loop_of(eval->frames[frame].cfg, eval->frames[frame].operation);
    *level = (struct loop_level){frame, loop};
    return loop != 0;
}

bool level_first(const struct eval_context *eval, struct eval_ref operation,
                 struct loop_level *level)
{
    const struct function_cfg *cfg = eval->frames[operation.frame].cfg;
    return level_from(eval, operation.frame, cfg_loop_of(cfg, operation.index), level);
}

bool level_next(const struct eval_context *eval, struct loop_level *level)
{
    const struct function_cfg *cfg = eval->frames[level->frame].cfg;
    return level_from(eval, level->frame, cfg->loops[level->loop].parent, level);
}

static struct iteration_delta sum(struct iteration_delta a, struct iteration_delta b,
                                  bool subtracts)
{
    if (!a.is_known || !b.is_known || (a.row.index && b.bytes) ||
        (b.row.index && (a.bytes || subtracts)))
        return unknown;
    uint64_t bytes = (uint64_t)a.bytes + (subtracts ? -(uint64_t)b.bytes : (uint64_t)b.bytes);
    return (struct iteration_delta){(int64_t)bytes, true, a.is_variable || b.is_variable,
                                    a.row.index ? a.row : b.row};
}

/* Merges two paths. One that leaves the term unchanged, as a clamp does, is ignored. */
static struct iteration_delta either(struct iteration_delta a, struct iteration_delta b)
{
    if (!a.is_known || !b.is_known)
        return unknown;
    if (!a.bytes || !b.bytes || a.bytes == b.bytes)
        return a.bytes ? a : b;
    /* So is the rare jump back by which an index wraps around. */
    bool is_a_shorter = magnitude(a.bytes) < magnitude(b.bytes);
    struct iteration_delta step = is_a_shorter ? a : b;
    struct iteration_delta jump = is_a_shorter ? b : a;
    bool wraps = (a.bytes < 0) != (b.bytes < 0) &&
                 magnitude(jump.bytes) / WRAP_STEPS > magnitude(step.bytes);
    return wraps ? step : unknown;
}

/* The delta that comes from adding a loop-invariant term. */
static struct iteration_delta amount(struct delta_query *query, struct eval_ref term)
{
    struct iteration_delta delta = {.is_variable =
                                        eval_term(query->eval, term)->kind != TERM_CONSTANT};
    delta.is_known = eval_value(query->eval, term, &delta.bytes);
    /* A size that a store may have changed is loaded again for the next iteration. */
    const struct term *phi = eval_term(query->eval, term);
    for (size_t i = 0; !delta.is_known && phi->kind == TERM_LOOP_PHI && i < phi->b; i++) {
        struct eval_ref input = eval_input(query->eval, term, i);
        delta.is_known = eval_term(query->eval, input)->kind == TERM_LOAD &&
                         eval_value(query->eval, input, &delta.bytes);
    }
    return delta;
}

static struct iteration_delta scaled(struct delta_query *query, struct iteration_delta delta,
                                     struct eval_ref by)
{
    if (iteration_delta_is_zero(delta))
        return invariant;
    struct iteration_delta factor = amount(query, by);
    if (!delta.is_known || !factor.is_known || delta.row.index ||
        __builtin_mul_overflow(delta.bytes, factor.bytes, &delta.bytes))
        return unknown;
    delta.is_variable |= factor.is_variable;
    return delta;
}

static bool is_back_edge(const struct eval_context *eval, struct eval_ref phi, size_t input)
{
    const struct function_cfg *cfg = eval->frames[phi.frame].cfg;
    const struct basic_block *header = &cfg->blocks[eval_term(eval, phi)->block];
    return cfg->blocks[cfg->predecessors[header->first_predecessor + input]].rank >= header->rank;
}

/* A value from before the loop means a reset, or a second entry into the loop. */
static bool is_restart(const struct delta_query *query, struct eval_ref ref)
{
    const struct term *term = eval_term(query->eval, ref);
    return term->kind == TERM_CONSTANT ||
           (term->kind != TERM_UNKNOWN && ref.frame == query->level.frame &&
            !cfg_loop_contains(query->eval->frames[ref.frame].cfg, query->level.loop, term->block));
}

static struct iteration_delta measure(struct delta_query *query, struct eval_ref ref);
static struct iteration_delta distance_from(struct delta_query *query, struct eval_ref ref,
                                            uint32_t start);

static struct iteration_delta distance_by_kind(struct delta_query *query, struct eval_ref ref,
                                               uint32_t start)
{
    const struct term *term = eval_term(query->eval, ref);
    struct eval_ref a = ref_sibling(ref, term->a);
    struct eval_ref b = ref_sibling(ref, term->b);
    struct iteration_delta delta;
    switch (term->kind) {
    case TERM_COPY:
    case TERM_KEPT:
    case TERM_MASK:
        return distance_from(query, a, start);
    case TERM_ADD:
    case TERM_SUBTRACT:
        delta = distance_from(query, a, start);
        if (!delta.is_known && term->kind == TERM_ADD) {
            delta = distance_from(query, b, start);
            b = a;
        }
        if (!delta.is_known || !iteration_delta_is_zero(measure(query, b)))
            return unknown;
        return sum(delta, amount(query, b), term->kind == TERM_SUBTRACT);
    case TERM_PHI:
        delta = invariant;
        for (size_t i = 0; i < term->b && delta.is_known; i++) {
            struct eval_ref input = eval_input(query->eval, ref, i);
            if (!is_restart(query, input))
                delta = either(delta, distance_from(query, input, start));
        }
        return delta;
    case TERM_LOOP_PHI: /* of an inner loop, which must not change it */
        delta = unknown;
        for (size_t i = 0; i < term->b; i++) {
            struct eval_ref input = eval_input(query->eval, ref, i);
            if (!is_back_edge(query->eval, ref, i))
                delta = distance_from(query, input, start);
            else if (!iteration_delta_is_zero(distance_from(query, input, ref.index)))
                return unknown;
        }
        return delta;
    default:
        return unknown;
    }
}

/* What has been added to the term `start` to give this one. */
static struct iteration_delta distance_from(struct delta_query *query, struct eval_ref ref,
                                            uint32_t start)
{
    if (ref.index == start)
        return invariant;
    /* An operand has a lower index than its user, unless it comes over a back edge. */
    if (ref.index < start || --query->visits_left < 0 || query->depth == MAX_DEPTH)
        return unknown;
    query->depth++;
    struct iteration_delta delta = distance_by_kind(query, ref, start);
    query->depth--;
    return delta;
}

static struct iteration_delta measure_induction(struct delta_query *query, struct eval_ref ref)
{
    struct iteration_delta delta = invariant;
    for (size_t i = 0; i < eval_term(query->eval, ref)->b && delta.is_known; i++) {
        if (!is_back_edge(query->eval, ref, i))
            continue;
        struct eval_ref next = eval_input(query->eval, ref, i);
        struct iteration_delta step = distance_from(query, next, ref.index);
        /* It may be a copy of another induction variable, or reloaded. MAX_DEPTH ends a cycle. */
        if (!step.is_known)
            step = measure(query, next);
        delta = either(delta, step);
    }
    return delta;
}

static struct iteration_delta measure_phi(struct delta_query *query, struct eval_ref ref)
{
    const struct term *term = eval_term(query->eval, ref);
    const struct function_cfg *cfg = query->eval->frames[ref.frame].cfg;
    bool is_loop = term->kind == TERM_LOOP_PHI;
    if (is_loop && ref.frame == query->level.frame &&
        term->block == cfg->loops[query->level.loop].header)
        return measure_induction(query, ref);
    /* An inner loop's variable has the delta of its initial value. */
    struct iteration_delta delta = invariant;
    size_t count = 0;
    for (size_t i = 0; i < term->b && delta.is_known; i++) {
        if (is_loop && is_back_edge(query->eval, ref, i))
            continue;
        delta = either(delta, measure(query, eval_input(query->eval, ref, i)));
        count++;
    }
    return count ? delta : unknown;
}

static struct iteration_delta measure_load(struct delta_query *query, struct eval_ref ref)
{
    const struct term *term = eval_term(query->eval, ref);
    struct iteration_delta delta = measure(query, ref_sibling(ref, term->a));
    if (!delta.is_known || delta.bytes == 0)
        return delta;
    if (delta.row.index || term->constant != sizeof(uint64_t))
        return unknown;
    delta.row = ref;
    return delta;
}

static struct iteration_delta measure_pair(struct delta_query *query, struct eval_ref ref)
{
    const struct term *term = eval_term(query->eval, ref);
    struct iteration_delta a = measure(query, ref_sibling(ref, term->a));
    if (!a.is_known)
        return unknown;
    struct iteration_delta b = measure(query, ref_sibling(ref, term->b));
    if (term->kind == TERM_ADD || term->kind == TERM_SUBTRACT)
        return sum(a, b, term->kind == TERM_SUBTRACT);
    if (term->kind == TERM_MULTIPLY && iteration_delta_is_zero(a))
        return scaled(query, b, ref_sibling(ref, term->a));
    if (!iteration_delta_is_zero(b))
        return unknown;
    if (term->kind == TERM_MULTIPLY)
        return scaled(query, a, ref_sibling(ref, term->b));
    /* A mask wraps an index around, if the step fits in it many times. */
    int64_t mask;
    bool wraps = term->kind == TERM_MASK && !a.row.index &&
                 eval_value(query->eval, ref_sibling(ref, term->b), &mask) && mask > 0 &&
                 (uint64_t)mask / WRAP_STEPS > magnitude(a.bytes);
    return iteration_delta_is_zero(a) || wraps ? a : unknown;
}

static struct iteration_delta measure_by_kind(struct delta_query *query, struct eval_ref ref)
{
    const struct term *term = eval_term(query->eval, ref);
    switch (term->kind) {
    case TERM_UNKNOWN:
    case TERM_CALL:
        return unknown;
    case TERM_COPY:
    case TERM_KEPT:
        return measure(query, ref_sibling(ref, term->a));
    case TERM_LOAD:
        return measure_load(query, ref);
    case TERM_PHI:
    case TERM_LOOP_PHI:
        return measure_phi(query, ref);
    default:
        return measure_pair(query, ref);
    }
}

static struct iteration_delta measure(struct delta_query *query, struct eval_ref ref)
{
    if (ref.index == 0 || --query->visits_left < 0 || query->depth == MAX_DEPTH)
        return unknown;
    const struct term *term = eval_term(query->eval, ref);
    const struct function_cfg *cfg = query->eval->frames[ref.frame].cfg;
    bool is_callee = ref.frame < query->level.frame;
    if (term->kind == TERM_ENTRY)
        return is_callee ? measure(query, eval_argument(query->eval, ref)) : invariant;
    if (term->kind == TERM_CONSTANT || term->kind == TERM_IN_MODULE ||
        (!is_callee && !cfg_loop_contains(cfg, query->level.loop, term->block)))
        return invariant;
    query->depth++;
    struct iteration_delta delta = measure_by_kind(query, ref);
    query->depth--;
    if (term->is_narrow)
        delta.bytes = (int32_t)delta.bytes;
    return delta;
}

struct iteration_delta iteration_delta_of(struct eval_context *eval, struct loop_level level,
                                          struct eval_ref term)
{
    return measure(&(struct delta_query){eval, level, EVAL_MAX_VISITS, 0}, term);
}

static bool leaves_loop(const struct function_cfg *cfg, uint32_t loop, uint32_t index)
{
    const struct basic_block *block = &cfg->blocks[index];
    if (block->loop != loop || !block->condition)
        return false;
    for (size_t i = 0; i < 2; i++)
        if (block->successors[i] == NO_INDEX || !cfg_loop_contains(cfg, loop, block->successors[i]))
            return true;
    return false;
}

bool level_iterations_left(struct eval_context *eval, struct loop_level level, uint64_t *count)
{
    const struct function_cfg *cfg = eval->frames[level.frame].cfg;
    *count = UINT64_MAX;
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        if (!leaves_loop(cfg, level.loop, i))
            continue;
        struct eval_ref gap = {level.frame, cfg->blocks[i].condition};
        struct iteration_delta delta = iteration_delta_of(eval, level, gap);
        int64_t value;
        if (!delta.is_known || !delta.bytes || delta.row.index || !eval_value(eval, gap, &value))
            continue;
        /* A gap that widens never ends the loop. */
        uint64_t left = magnitude(value) / magnitude(delta.bytes);
        if ((left <= 1 || (value < 0) != (delta.bytes < 0)) && left + 1 < *count)
            *count = left + 1;
    }
    return *count != UINT64_MAX;
}
