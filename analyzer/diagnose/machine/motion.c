#include "analyzer/diagnose/machine/motion.h"

enum {
    MAX_DEPTH = 40,
    /* An index that wraps around does so after at least this many steps. */
    WRAP_STEPS = 64,
};

struct question {
    struct scene *scene;
    struct level level;
    int effort;
    int depth;
};

static const struct motion unknown = {.is_known = false};
static const struct motion still = {.is_known = true};

static bool level_from(const struct scene *scene, uint32_t frame, uint32_t loop,
                       struct level *level)
{
    while (!loop && ++frame < scene->frame_count)
        loop = routine_loop_of(scene->frames[frame].routine, scene->frames[frame].operation);
    *level = (struct level){frame, loop};
    return loop != 0;
}

bool level_first(const struct scene *scene, struct scene_ref operation, struct level *level)
{
    const struct routine *routine = scene->frames[operation.frame].routine;
    return level_from(scene, operation.frame, routine_loop_of(routine, operation.index), level);
}

bool level_next(const struct scene *scene, struct level *level)
{
    const struct routine *routine = scene->frames[level->frame].routine;
    return level_from(scene, level->frame, routine->loops[level->loop].parent, level);
}

static struct motion sum(struct motion a, struct motion b, bool subtracts)
{
    if (!a.is_known || !b.is_known || (a.row.index && b.bytes) ||
        (b.row.index && (a.bytes || subtracts)))
        return unknown;
    uint64_t bytes = (uint64_t)a.bytes + (subtracts ? -(uint64_t)b.bytes : (uint64_t)b.bytes);
    return (struct motion){(int64_t)bytes, true, a.is_variable || b.is_variable,
                           a.row.index ? a.row : b.row};
}

/* Ways that leave a term still, as a clamp or a reset does, give way to one that moves it. */
static struct motion either(struct motion a, struct motion b)
{
    if (!a.is_known || !b.is_known)
        return unknown;
    if (!a.bytes || !b.bytes || a.bytes == b.bytes)
        return a.bytes ? a : b;
    /* So does the rare jump back by which an index wraps around. */
    bool is_a_shorter = magnitude(a.bytes) < magnitude(b.bytes);
    struct motion step = is_a_shorter ? a : b;
    struct motion jump = is_a_shorter ? b : a;
    bool wraps = (a.bytes < 0) != (b.bytes < 0) &&
                 magnitude(jump.bytes) / WRAP_STEPS > magnitude(step.bytes);
    return wraps ? step : unknown;
}

/* A still term's value, as the motion of what it is added to. */
static struct motion amount(struct question *question, struct scene_ref term)
{
    struct motion motion = {.is_variable =
                                scene_term(question->scene, term)->kind != TERM_CONSTANT};
    motion.is_known = scene_value(question->scene, term, &motion.bytes);
    /* A size that a store may have changed is loaded again for the next iteration. */
    const struct term *choice = scene_term(question->scene, term);
    for (size_t i = 0; !motion.is_known && choice->kind == TERM_LOOP && i < choice->b; i++) {
        struct scene_ref input = scene_input(question->scene, term, i);
        motion.is_known = scene_term(question->scene, input)->kind == TERM_LOAD &&
                          scene_value(question->scene, input, &motion.bytes);
    }
    return motion;
}

static struct motion scaled(struct question *question, struct motion motion, struct scene_ref by)
{
    if (motion_is_still(motion))
        return still;
    struct motion factor = amount(question, by);
    if (!motion.is_known || !factor.is_known || motion.row.index ||
        __builtin_mul_overflow(motion.bytes, factor.bytes, &motion.bytes))
        return unknown;
    motion.is_variable |= factor.is_variable;
    return motion;
}

static bool is_way_back(const struct scene *scene, struct scene_ref choice, size_t input)
{
    const struct routine *routine = scene->frames[choice.frame].routine;
    const struct basic_block *head = &routine->blocks[scene_term(scene, choice)->block];
    return routine->blocks[routine->predecessors[head->first_predecessor + input]].rank >=
           head->rank;
}

/* A value from before the loop comes by a reset, or by a second way into the loop. */
static bool is_restart(const struct question *question, struct scene_ref ref)
{
    const struct term *term = scene_term(question->scene, ref);
    return term->kind == TERM_CONSTANT ||
           (term->kind != TERM_UNKNOWN && ref.frame == question->level.frame &&
            !routine_loop_holds(question->scene->frames[ref.frame].routine, question->level.loop,
                                term->block));
}

static struct motion measure(struct question *question, struct scene_ref ref);
static struct motion distance_from(struct question *question, struct scene_ref ref, uint32_t start);

static struct motion distance_by_kind(struct question *question, struct scene_ref ref,
                                      uint32_t start)
{
    const struct term *term = scene_term(question->scene, ref);
    struct scene_ref a = ref_beside(ref, term->a);
    struct scene_ref b = ref_beside(ref, term->b);
    struct motion motion;
    switch (term->kind) {
    case TERM_COPY:
    case TERM_KEPT:
    case TERM_MASK:
        return distance_from(question, a, start);
    case TERM_ADD:
    case TERM_SUBTRACT:
        motion = distance_from(question, a, start);
        if (!motion.is_known && term->kind == TERM_ADD) {
            motion = distance_from(question, b, start);
            b = a;
        }
        if (!motion.is_known || !motion_is_still(measure(question, b)))
            return unknown;
        return sum(motion, amount(question, b), term->kind == TERM_SUBTRACT);
    case TERM_CHOICE:
        motion = still;
        for (size_t i = 0; i < term->b && motion.is_known; i++) {
            struct scene_ref input = scene_input(question->scene, ref, i);
            if (!is_restart(question, input))
                motion = either(motion, distance_from(question, input, start));
        }
        return motion;
    case TERM_LOOP: /* of an inner loop, which must leave it alone */
        motion = unknown;
        for (size_t i = 0; i < term->b; i++) {
            struct scene_ref input = scene_input(question->scene, ref, i);
            if (!is_way_back(question->scene, ref, i))
                motion = distance_from(question, input, start);
            else if (!motion_is_still(distance_from(question, input, ref.index)))
                return unknown;
        }
        return motion;
    default:
        return unknown;
    }
}

/* What has been added to the term `start` to give this one. */
static struct motion distance_from(struct question *question, struct scene_ref ref, uint32_t start)
{
    if (ref.index == start)
        return still;
    /* A term is made after all that it is made of, but for the way back in a loop. */
    if (ref.index < start || --question->effort < 0 || question->depth == MAX_DEPTH)
        return unknown;
    question->depth++;
    struct motion motion = distance_by_kind(question, ref, start);
    question->depth--;
    return motion;
}

static struct motion measure_induction(struct question *question, struct scene_ref ref)
{
    struct motion motion = still;
    for (size_t i = 0; i < scene_term(question->scene, ref)->b && motion.is_known; i++) {
        if (!is_way_back(question->scene, ref, i))
            continue;
        struct scene_ref next = scene_input(question->scene, ref, i);
        struct motion step = distance_from(question, next, ref.index);
        /* It may trail a variable, or be loaded again. If it feeds on itself, depth runs out. */
        if (!step.is_known)
            step = measure(question, next);
        motion = either(motion, step);
    }
    return motion;
}

static struct motion measure_choice(struct question *question, struct scene_ref ref)
{
    const struct term *term = scene_term(question->scene, ref);
    const struct routine *routine = question->scene->frames[ref.frame].routine;
    bool is_loop = term->kind == TERM_LOOP;
    if (is_loop && ref.frame == question->level.frame &&
        term->block == routine->loops[question->level.loop].head)
        return measure_induction(question, ref);
    /* An inner loop's variable moves as its start does. */
    struct motion motion = still;
    size_t count = 0;
    for (size_t i = 0; i < term->b && motion.is_known; i++) {
        if (is_loop && is_way_back(question->scene, ref, i))
            continue;
        motion = either(motion, measure(question, scene_input(question->scene, ref, i)));
        count++;
    }
    return count ? motion : unknown;
}

static struct motion measure_load(struct question *question, struct scene_ref ref)
{
    const struct term *term = scene_term(question->scene, ref);
    struct motion motion = measure(question, ref_beside(ref, term->a));
    if (!motion.is_known || motion.bytes == 0)
        return motion;
    if (motion.row.index || term->constant != sizeof(uint64_t))
        return unknown;
    motion.row = ref;
    return motion;
}

static struct motion measure_pair(struct question *question, struct scene_ref ref)
{
    const struct term *term = scene_term(question->scene, ref);
    struct motion a = measure(question, ref_beside(ref, term->a));
    if (!a.is_known)
        return unknown;
    struct motion b = measure(question, ref_beside(ref, term->b));
    if (term->kind == TERM_ADD || term->kind == TERM_SUBTRACT)
        return sum(a, b, term->kind == TERM_SUBTRACT);
    if (term->kind == TERM_MULTIPLY && motion_is_still(a))
        return scaled(question, b, ref_beside(ref, term->a));
    if (!motion_is_still(b))
        return unknown;
    if (term->kind == TERM_MULTIPLY)
        return scaled(question, a, ref_beside(ref, term->b));
    /* A mask wraps an index around, if the step fits in it many times. */
    int64_t mask;
    bool wraps = term->kind == TERM_MASK && !a.row.index &&
                 scene_value(question->scene, ref_beside(ref, term->b), &mask) && mask > 0 &&
                 (uint64_t)mask / WRAP_STEPS > magnitude(a.bytes);
    return motion_is_still(a) || wraps ? a : unknown;
}

static struct motion measure_by_kind(struct question *question, struct scene_ref ref)
{
    const struct term *term = scene_term(question->scene, ref);
    switch (term->kind) {
    case TERM_UNKNOWN:
    case TERM_CALL:
        return unknown;
    case TERM_COPY:
    case TERM_KEPT:
        return measure(question, ref_beside(ref, term->a));
    case TERM_LOAD:
        return measure_load(question, ref);
    case TERM_CHOICE:
    case TERM_LOOP:
        return measure_choice(question, ref);
    default:
        return measure_pair(question, ref);
    }
}

static struct motion measure(struct question *question, struct scene_ref ref)
{
    if (ref.index == 0 || --question->effort < 0 || question->depth == MAX_DEPTH)
        return unknown;
    const struct term *term = scene_term(question->scene, ref);
    const struct routine *routine = question->scene->frames[ref.frame].routine;
    bool is_callee = ref.frame < question->level.frame;
    if (term->kind == TERM_ENTRY)
        return is_callee ? measure(question, scene_argument(question->scene, ref)) : still;
    if (term->kind == TERM_CONSTANT || term->kind == TERM_IN_MODULE ||
        (!is_callee && !routine_loop_holds(routine, question->level.loop, term->block)))
        return still;
    question->depth++;
    struct motion motion = measure_by_kind(question, ref);
    question->depth--;
    if (term->is_narrow)
        motion.bytes = (int32_t)motion.bytes;
    return motion;
}

struct motion motion_of(struct scene *scene, struct level level, struct scene_ref term)
{
    return measure(&(struct question){scene, level, SCENE_EFFORT, 0}, term);
}

static bool leaves_loop(const struct routine *routine, uint32_t loop, uint32_t index)
{
    const struct basic_block *block = &routine->blocks[index];
    if (block->loop != loop || !block->condition)
        return false;
    for (size_t i = 0; i < 2; i++)
        if (block->successors[i] == NO_INDEX ||
            !routine_loop_holds(routine, loop, block->successors[i]))
            return true;
    return false;
}

bool level_iterations_left(struct scene *scene, struct level level, uint64_t *count)
{
    const struct routine *routine = scene->frames[level.frame].routine;
    *count = UINT64_MAX;
    for (uint32_t i = 0; i < routine->block_count; i++) {
        if (!leaves_loop(routine, level.loop, i))
            continue;
        struct scene_ref gap = {level.frame, routine->blocks[i].condition};
        struct motion motion = motion_of(scene, level, gap);
        int64_t value;
        if (!motion.is_known || !motion.bytes || motion.row.index ||
            !scene_value(scene, gap, &value))
            continue;
        /* A gap that widens never ends the loop. */
        uint64_t left = magnitude(value) / magnitude(motion.bytes);
        if ((left <= 1 || (value < 0) != (motion.bytes < 0)) && left + 1 < *count)
            *count = left + 1;
    }
    return *count != UINT64_MAX;
}
