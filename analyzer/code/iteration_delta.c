#include "analyzer/code/iteration_delta.h"

enum {
    MAX_DEPTH = 40,
    /* An index that wraps around does so after at least this many steps. */
    WRAP_STEPS = 64,
};

struct question {
    struct eval_context *eval;
    struct level level;
    int effort;
    int depth;
};

static const struct iteration_delta unknown = {.is_known = false};
static const struct iteration_delta still = {.is_known = true};

static bool level_from(const struct eval_context *eval, uint32_t frame, uint32_t loop,
                       struct level *level)
{
    while (!loop && ++frame < eval->frame_count)
        loop = cfg_loop_of(eval->frames[frame].cfg, eval->frames[frame].operation);
    *level = (struct level){frame, loop};
    return loop != 0;
}

bool level_first(const struct eval_context *eval, struct eval_ref operation, struct level *level)
{
    const struct function_cfg *cfg = eval->frames[operation.frame].cfg;
    return level_from(eval, operation.frame, cfg_loop_of(cfg, operation.index), level);
}

bool level_next(const struct eval_context *eval, struct level *level)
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

/* Ways that leave a term still, as a clamp or a reset does, give way to one that moves it. */
static struct iteration_delta either(struct iteration_delta a, struct iteration_delta b)
{
    if (!a.is_known || !b.is_known)
        return unknown;
    if (!a.bytes || !b.bytes || a.bytes == b.bytes)
        return a.bytes ? a : b;
    /* So does the rare jump back by which an index wraps around. */
    bool is_a_shorter = magnitude(a.bytes) < magnitude(b.bytes);
    struct iteration_delta step = is_a_shorter ? a : b;
    struct iteration_delta jump = is_a_shorter ? b : a;
    bool wraps = (a.bytes < 0) != (b.bytes < 0) &&
                 magnitude(jump.bytes) / WRAP_STEPS > magnitude(step.bytes);
    return wraps ? step : unknown;
}

/* A still term's value, as the motion of what it is added to. */
static struct iteration_delta amount(struct question *question, struct eval_ref term)
{
    struct iteration_delta delta = {.is_variable =
                                        eval_term(question->eval, term)->kind != TERM_CONSTANT};
    delta.is_known = eval_value(question->eval, term, &delta.bytes);
    /* A size that a store may have changed is loaded again for the next iteration. */
    const struct term *choice = eval_term(question->eval, term);
    for (size_t i = 0; !delta.is_known && choice->kind == TERM_LOOP_PHI && i < choice->b; i++) {
        struct eval_ref input = eval_input(question->eval, term, i);
        delta.is_known = eval_term(question->eval, input)->kind == TERM_LOAD &&
                         eval_value(question->eval, input, &delta.bytes);
    }
    return delta;
}

static struct iteration_delta scaled(struct question *question, struct iteration_delta delta,
                                     struct eval_ref by)
{
    if (iteration_delta_is_still(delta))
        return still;
    struct iteration_delta factor = amount(question, by);
    if (!delta.is_known || !factor.is_known || delta.row.index ||
        __builtin_mul_overflow(delta.bytes, factor.bytes, &delta.bytes))
        return unknown;
    delta.is_variable |= factor.is_variable;
    return delta;
}

static bool is_way_back(const struct eval_context *eval, struct eval_ref choice, size_t input)
{
    const struct function_cfg *cfg = eval->frames[choice.frame].cfg;
    const struct basic_block *head = &cfg->blocks[eval_term(eval, choice)->block];
    return cfg->blocks[cfg->predecessors[head->first_predecessor + input]].rank >= head->rank;
}

/* A value from before the loop comes by a reset, or by a second way into the loop. */
static bool is_restart(const struct question *question, struct eval_ref ref)
{
    const struct term *term = eval_term(question->eval, ref);
    return term->kind == TERM_CONSTANT ||
           (term->kind != TERM_UNKNOWN && ref.frame == question->level.frame &&
            !cfg_loop_holds(question->eval->frames[ref.frame].cfg, question->level.loop,
                            term->block));
}

static struct iteration_delta measure(struct question *question, struct eval_ref ref);
static struct iteration_delta distance_from(struct question *question, struct eval_ref ref,
                                            uint32_t start);

static struct iteration_delta distance_by_kind(struct question *question, struct eval_ref ref,
                                               uint32_t start)
{
    const struct term *term = eval_term(question->eval, ref);
    struct eval_ref a = ref_beside(ref, term->a);
    struct eval_ref b = ref_beside(ref, term->b);
    struct iteration_delta delta;
    switch (term->kind) {
    case TERM_COPY:
    case TERM_KEPT:
    case TERM_MASK:
        return distance_from(question, a, start);
    case TERM_ADD:
    case TERM_SUBTRACT:
        delta = distance_from(question, a, start);
        if (!delta.is_known && term->kind == TERM_ADD) {
            delta = distance_from(question, b, start);
            b = a;
        }
        if (!delta.is_known || !iteration_delta_is_still(measure(question, b)))
            return unknown;
        return sum(delta, amount(question, b), term->kind == TERM_SUBTRACT);
    case TERM_PHI:
        delta = still;
        for (size_t i = 0; i < term->b && delta.is_known; i++) {
            struct eval_ref input = eval_input(question->eval, ref, i);
            if (!is_restart(question, input))
                delta = either(delta, distance_from(question, input, start));
        }
        return delta;
    case TERM_LOOP_PHI: /* of an inner loop, which must leave it alone */
        delta = unknown;
        for (size_t i = 0; i < term->b; i++) {
            struct eval_ref input = eval_input(question->eval, ref, i);
            if (!is_way_back(question->eval, ref, i))
                delta = distance_from(question, input, start);
            else if (!iteration_delta_is_still(distance_from(question, input, ref.index)))
                return unknown;
        }
        return delta;
    default:
        return unknown;
    }
}

/* What has been added to the term `start` to give this one. */
static struct iteration_delta distance_from(struct question *question, struct eval_ref ref,
                                            uint32_t start)
{
    if (ref.index == start)
        return still;
    /* A term is made after all that it is made of, but for the way back in a loop. */
    if (ref.index < start || --question->effort < 0 || question->depth == MAX_DEPTH)
        return unknown;
    question->depth++;
    struct iteration_delta delta = distance_by_kind(question, ref, start);
    question->depth--;
    return delta;
}

static struct iteration_delta measure_induction(struct question *question, struct eval_ref ref)
{
    struct iteration_delta delta = still;
    for (size_t i = 0; i < eval_term(question->eval, ref)->b && delta.is_known; i++) {
        if (!is_way_back(question->eval, ref, i))
            continue;
        struct eval_ref next = eval_input(question->eval, ref, i);
        struct iteration_delta step = distance_from(question, next, ref.index);
        /* It may trail a variable, or be loaded again. If it feeds on itself, depth runs out. */
        if (!step.is_known)
            step = measure(question, next);
        delta = either(delta, step);
    }
    return delta;
}

static struct iteration_delta measure_choice(struct question *question, struct eval_ref ref)
{
    const struct term *term = eval_term(question->eval, ref);
    const struct function_cfg *cfg = question->eval->frames[ref.frame].cfg;
    bool is_loop = term->kind == TERM_LOOP_PHI;
    if (is_loop && ref.frame == question->level.frame &&
        term->block == cfg->loops[question->level.loop].head)
        return measure_induction(question, ref);
    /* An inner loop's variable moves as its start does. */
    struct iteration_delta delta = still;
    size_t count = 0;
    for (size_t i = 0; i < term->b && delta.is_known; i++) {
        if (is_loop && is_way_back(question->eval, ref, i))
            continue;
        delta = either(delta, measure(question, eval_input(question->eval, ref, i)));
        count++;
    }
    return count ? delta : unknown;
}

static struct iteration_delta measure_load(struct question *question, struct eval_ref ref)
{
    const struct term *term = eval_term(question->eval, ref);
    struct iteration_delta delta = measure(question, ref_beside(ref, term->a));
    if (!delta.is_known || delta.bytes == 0)
        return delta;
    if (delta.row.index || term->constant != sizeof(uint64_t))
        return unknown;
    delta.row = ref;
    return delta;
}

static struct iteration_delta measure_pair(struct question *question, struct eval_ref ref)
{
    const struct term *term = eval_term(question->eval, ref);
    struct iteration_delta a = measure(question, ref_beside(ref, term->a));
    if (!a.is_known)
        return unknown;
    struct iteration_delta b = measure(question, ref_beside(ref, term->b));
    if (term->kind == TERM_ADD || term->kind == TERM_SUBTRACT)
        return sum(a, b, term->kind == TERM_SUBTRACT);
    if (term->kind == TERM_MULTIPLY && iteration_delta_is_still(a))
        return scaled(question, b, ref_beside(ref, term->a));
    if (!iteration_delta_is_still(b))
        return unknown;
    if (term->kind == TERM_MULTIPLY)
        return scaled(question, a, ref_beside(ref, term->b));
    /* A mask wraps an index around, if the step fits in it many times. */
    int64_t mask;
    bool wraps = term->kind == TERM_MASK && !a.row.index &&
                 eval_value(question->eval, ref_beside(ref, term->b), &mask) && mask > 0 &&
                 (uint64_t)mask / WRAP_STEPS > magnitude(a.bytes);
    return iteration_delta_is_still(a) || wraps ? a : unknown;
}

static struct iteration_delta measure_by_kind(struct question *question, struct eval_ref ref)
{
    const struct term *term = eval_term(question->eval, ref);
    switch (term->kind) {
    case TERM_UNKNOWN:
    case TERM_CALL:
        return unknown;
    case TERM_COPY:
    case TERM_KEPT:
        return measure(question, ref_beside(ref, term->a));
    case TERM_LOAD:
        return measure_load(question, ref);
    case TERM_PHI:
    case TERM_LOOP_PHI:
        return measure_choice(question, ref);
    default:
        return measure_pair(question, ref);
    }
}

static struct iteration_delta measure(struct question *question, struct eval_ref ref)
{
    if (ref.index == 0 || --question->effort < 0 || question->depth == MAX_DEPTH)
        return unknown;
    const struct term *term = eval_term(question->eval, ref);
    const struct function_cfg *cfg = question->eval->frames[ref.frame].cfg;
    bool is_callee = ref.frame < question->level.frame;
    if (term->kind == TERM_ENTRY)
        return is_callee ? measure(question, eval_argument(question->eval, ref)) : still;
    if (term->kind == TERM_CONSTANT || term->kind == TERM_IN_MODULE ||
        (!is_callee && !cfg_loop_holds(cfg, question->level.loop, term->block)))
        return still;
    question->depth++;
    struct iteration_delta delta = measure_by_kind(question, ref);
    question->depth--;
    if (term->is_narrow)
        delta.bytes = (int32_t)delta.bytes;
    return delta;
}

struct iteration_delta iteration_delta_of(struct eval_context *eval, struct level level,
                                          struct eval_ref term)
{
    return measure(&(struct question){eval, level, EVAL_EFFORT, 0}, term);
}

static bool leaves_loop(const struct function_cfg *cfg, uint32_t loop, uint32_t index)
{
    const struct basic_block *block = &cfg->blocks[index];
    if (block->loop != loop || !block->condition)
        return false;
    for (size_t i = 0; i < 2; i++)
        if (block->successors[i] == NO_INDEX || !cfg_loop_holds(cfg, loop, block->successors[i]))
            return true;
    return false;
}

bool level_iterations_left(struct eval_context *eval, struct level level, uint64_t *count)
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
