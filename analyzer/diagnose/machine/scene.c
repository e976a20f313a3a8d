#include "analyzer/diagnose/machine/scene.h"

enum {
    SOLVING_PASSES = 2,
    NEARBY_DEPTH = 5,
};

static int64_t fit(const struct term *term, uint64_t value)
{
    return term->is_narrow ? (int32_t)value : (int64_t)value;
}

static const struct fact *find_fact(const struct scene *scene, struct scene_ref term)
{
    const struct scene_frame *frame = &scene->frames[term.frame];
    for (size_t i = 0; i < frame->fact_count; i++)
        if (frame->facts[i].term == term.index)
            return &frame->facts[i];
    return NULL;
}

static void learn(struct scene *scene, struct scene_ref ref, uint64_t value)
{
    struct scene_frame *frame = &scene->frames[ref.frame];
    const struct term *term = scene_term(scene, ref);
    if (ref.index && term->kind != TERM_CONSTANT && frame->fact_count < SCENE_MAX_FACTS &&
        !find_fact(scene, ref))
        frame->facts[frame->fact_count++] = (struct fact){ref.index, fit(term, value)};
}

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, size_t size, int64_t *value)
{
    for (size_t i = 0; i < snapshot->word_count; i++) {
        if (snapshot->words[i].address == address) {
            uint64_t mask = size < 8 ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
            *value = (int64_t)(snapshot->words[i].value & mask);
            return true;
        }
    }
    return false;
}

struct scene_ref scene_argument(const struct scene *scene, struct scene_ref entry)
{
    if (entry.frame + 1 == scene->frame_count)
        return ref_beside(entry, 0);
    uint32_t caller = entry.frame + 1;
    return (struct scene_ref){caller,
                              scene->frames[caller].held[scene_term(scene, entry)->constant]};
}

/* The one input of a choice that is not the choice itself, or 0. */
static struct scene_ref sole_input(const struct scene *scene, struct scene_ref choice)
{
    uint32_t sole = 0;
    for (size_t i = 0; i < scene_term(scene, choice)->b; i++) {
        uint32_t input = scene_input(scene, choice, i).index;
        if (input != choice.index && sole && input != sole)
            return ref_beside(choice, 0);
        sole = input == choice.index ? sole : input;
    }
    /* A loop that begins its routine has no input for the way in. */
    bool has_way_in = scene_term(scene, choice)->b > 1;
    return ref_beside(choice, has_way_in ? sole : 0);
}

/* A term is made after all that it is made of, but for the way back in a loop. */
static struct scene_ref first_value(const struct scene *scene, struct scene_ref loop)
{
    for (size_t i = 0; i < scene_term(scene, loop)->b; i++)
        if (scene_input(scene, loop, i).index < loop.index)
            return scene_input(scene, loop, i);
    return ref_beside(loop, 0);
}

static bool evaluate(struct scene *scene, struct scene_ref ref, int64_t *value);

static bool evaluate_pair(struct scene *scene, struct scene_ref ref, int64_t *value)
{
    const struct term *term = scene_term(scene, ref);
    int64_t a;
    int64_t b;
    if (!evaluate(scene, ref_beside(ref, term->a), &a) ||
        !evaluate(scene, ref_beside(ref, term->b), &b))
        return false;
    if (term->kind == TERM_ADD)
        __builtin_add_overflow(a, b, value);
    else if (term->kind == TERM_SUBTRACT)
        __builtin_sub_overflow(a, b, value);
    else if (term->kind == TERM_MULTIPLY)
        __builtin_mul_overflow(a, b, value);
    else
        *value = a & b;
    return true;
}

static bool evaluate_operands(struct scene *scene, struct scene_ref ref, int64_t *value)
{
    const struct term *term = scene_term(scene, ref);
    switch (term->kind) {
    case TERM_CONSTANT:
        *value = term->constant;
        return true;
    case TERM_IN_MODULE:
        *value = (int64_t)(scene->frames[ref.frame].bias + (uint64_t)term->constant);
        return true;
    case TERM_ENTRY:
        return evaluate(scene, scene_argument(scene, ref), value);
    case TERM_COPY:
    case TERM_KEPT:
        return evaluate(scene, ref_beside(ref, term->a), value);
    case TERM_ADD:
    case TERM_SUBTRACT:
    case TERM_MULTIPLY:
    case TERM_MASK:
        return evaluate_pair(scene, ref, value);
    case TERM_LOAD:
        return evaluate(scene, ref_beside(ref, term->a), value) &&
               snapshot_read(scene->snapshot, *value, term->constant, value);
    case TERM_CHOICE:
        return evaluate(scene, sole_input(scene, ref), value);
    case TERM_LOOP:
        /* Variables that step together stay as far apart as they began. */
        return evaluate(scene, scene->assumes ? first_value(scene, ref) : sole_input(scene, ref),
                        value);
    default:
        return false;
    }
}

static bool evaluate(struct scene *scene, struct scene_ref ref, int64_t *value)
{
    if (ref.index == 0 || --scene->effort < 0)
        return false;
    const struct fact *fact = find_fact(scene, ref);
    if (fact) {
        *value = fact->value;
        return true;
    }
    if (!evaluate_operands(scene, ref, value)) {
        if (!scene->assumes)
            return false;
        *value = (int64_t)((ref.index * SCENE_MAX_FRAMES + ref.frame) * 0x9e3779b97f4a7c15 >> 34);
    }
    *value = fit(scene_term(scene, ref), *value);
    return true;
}

static bool evaluate_afresh(struct scene *scene, struct scene_ref term, bool assumes,
                            int64_t *value)
{
    scene->effort = SCENE_EFFORT;
    scene->assumes = assumes;
    return evaluate(scene, term, value);
}

bool scene_value(struct scene *scene, struct scene_ref term, int64_t *value)
{
    return evaluate_afresh(scene, term, false, value);
}

int64_t scene_assumed_value(struct scene *scene, struct scene_ref term)
{
    int64_t value = 0;
    evaluate_afresh(scene, term, true, &value);
    return value;
}

/* Undoes one instruction: from its result and one operand, the other. */
static void solve(struct scene *scene, struct scene_ref ref, int64_t result)
{
    const struct term *term = scene_term(scene, ref);
    struct scene_ref a = ref_beside(ref, term->a);
    struct scene_ref b = ref_beside(ref, term->b);
    if (term->kind == TERM_COPY && !is_pointer_like(result))
        learn(scene, a, result);
    if (term->kind != TERM_ADD && term->kind != TERM_SUBTRACT && term->kind != TERM_MULTIPLY)
        return;
    int64_t value_a = 0;
    int64_t value_b = 0;
    bool knows_a = scene_value(scene, a, &value_a);
    if (knows_a == scene_value(scene, b, &value_b))
        return;
    int64_t known = knows_a ? value_a : value_b;
    uint64_t other = (uint64_t)result - (uint64_t)known;
    if (term->kind == TERM_SUBTRACT)
        other = knows_a ? -other : (uint64_t)result + (uint64_t)known;
    if (term->kind == TERM_MULTIPLY) {
        if (known == 0 || result == INT64_MIN || result % known)
            return;
        other = result / known;
    }
    learn(scene, knows_a ? b : a, fit(term, other));
}

static void learn_innermost(struct scene *scene)
{
    const struct snapshot *snapshot = scene->snapshot;
    const struct scene_frame *frame = &scene->frames[0];
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        learn(scene, (struct scene_ref){0, frame->held[i]}, snapshot->registers[i]);
    for (size_t i = HOLDER_FIRST_SLOT; i < frame->routine->slot_end; i++) {
        const struct stack_slot *slot = &frame->routine->slots[i];
        int64_t value;
        if (snapshot_read(snapshot, snapshot->registers[slot->base] + slot->displacement,
                          slot->size, &value))
            learn(scene, (struct scene_ref){0, frame->held[i]}, value);
    }
}

/* A caller's registers are known as far as its callee has not lost them. */
static void learn_from_callee(struct scene *scene, uint32_t caller)
{
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        struct scene_ref entry = {caller - 1, scene->frames[caller - 1].routine->arguments[i]};
        const struct fact *fact = find_fact(scene, entry);
        if (fact && i != HOLDER_STACK)
            learn(scene, scene_argument(scene, entry), fact->value);
    }
}

void scene_init(struct scene *scene, const struct snapshot *snapshot)
{
    scene->snapshot = snapshot;
    scene->frame_count = snapshot->place_count;
    for (size_t i = 0; i < scene->frame_count; i++) {
        struct scene_frame *frame = &scene->frames[i];
        frame->routine = snapshot->places[i].routine;
        frame->bias = snapshot->places[i].bias;
        frame->operation = snapshot->places[i].operation;
        frame->fact_count = 0;
        routine_terms_before(frame->routine, frame->operation, frame->held);
    }
    for (uint32_t i = 0; i < scene->frame_count; i++) {
        const struct scene_frame *frame = &scene->frames[i];
        if (i == 0)
            learn_innermost(scene);
        else
            learn_from_callee(scene, i);
        for (int pass = 0; pass < SOLVING_PASSES; pass++)
            for (size_t k = 0; k < frame->fact_count; k++)
                solve(scene, (struct scene_ref){i, frame->facts[k].term}, frame->facts[k].value);
    }
}

void scene_advance(struct scene *scene, uint32_t frame, uint32_t loop)
{
    struct scene_frame *now = &scene->frames[frame];
    const struct routine *routine = now->routine;
    uint32_t head = routine->loops[loop].head;
    uint32_t at_end[HOLDER_COUNT];
    routine_terms_before(routine, block_last(&routine->blocks[routine->loops[loop].latch]), at_end);
    struct fact carried[HOLDER_COUNT];
    size_t count = 0;
    for (size_t holder = 0; holder < routine->holder_count; holder++) {
        carried[count].term = routine->entry_terms[head * routine->holder_count + holder];
        count +=
            scene_value(scene, (struct scene_ref){frame, at_end[holder]}, &carried[count].value);
    }
    size_t kept = 0;
    for (size_t i = 0; i < now->fact_count; i++) {
        const struct term *term = &routine->terms[now->facts[i].term];
        if (term->kind == TERM_ENTRY || !routine_loop_holds(routine, loop, term->block))
            now->facts[kept++] = now->facts[i];
    }
    now->fact_count = kept;
    for (size_t i = 0; i < count; i++)
        learn(scene, (struct scene_ref){frame, carried[i].term}, carried[i].value);
}

static bool find_nearby(struct scene *scene, struct scene_ref ref, int depth, uint64_t *address)
{
    int64_t value;
    if (scene_value(scene, ref, &value)) {
        *address = value;
        return is_pointer_like(value);
    }
    const struct term *term = scene_term(scene, ref);
    if (depth == 0)
        return false;
    if (term->kind == TERM_ADD)
        return find_nearby(scene, ref_beside(ref, term->a), depth - 1, address) ||
               find_nearby(scene, ref_beside(ref, term->b), depth - 1, address);
    if (term->kind == TERM_ENTRY)
        return find_nearby(scene, scene_argument(scene, ref), depth - 1, address);
    /* The last input is the loop's way back, which holds the next pointer. */
    if ((term->kind == TERM_LOOP || term->kind == TERM_CHOICE) && term->b <= 4)
        for (size_t i = term->b; i-- > 0;)
            if (find_nearby(scene, scene_input(scene, ref, i), depth - 1, address))
                return true;
    return false;
}

bool scene_address_nearby(struct scene *scene, struct scene_ref term, uint64_t *address)
{
    if (find_nearby(scene, term, 0, address))
        return true;
    const struct scene_frame *frame = &scene->frames[term.frame];
    uint32_t loop = routine_loop_of(frame->routine, frame->operation);
    if (loop) {
        struct scene next = *scene;
        scene_advance(&next, term.frame, loop);
        if (find_nearby(&next, term, 0, address))
            return true;
    }
    return find_nearby(scene, term, NEARBY_DEPTH, address);
}
