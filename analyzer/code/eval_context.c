#include "analyzer/code/eval_context.h"

enum {
    SOLVING_PASSES = 2,
    NEARBY_DEPTH = 5,
};

static int64_t fit(const struct term *term, uint64_t value)
{
    return term->is_narrow ? (int32_t)value : (int64_t)value;
}

static const struct fact *find_fact(const struct eval_context *eval, struct eval_ref term)
{
    const struct eval_frame *frame = &eval->frames[term.frame];
    for (size_t i = 0; i < frame->fact_count; i++)
        if (frame->facts[i].term == term.index)
            return &frame->facts[i];
    return NULL;
}

static void learn(struct eval_context *eval, struct eval_ref ref, uint64_t value)
{
    struct eval_frame *frame = &eval->frames[ref.frame];
    const struct term *term = eval_term(eval, ref);
    if (ref.index && term->kind != TERM_CONSTANT && frame->fact_count < EVAL_MAX_FACTS &&
        !find_fact(eval, ref))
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

struct eval_ref eval_argument(const struct eval_context *eval, struct eval_ref entry)
{
    if (entry.frame + 1 == eval->frame_count)
        return ref_beside(entry, 0);
    uint32_t caller = entry.frame + 1;
    return (struct eval_ref){caller, eval->frames[caller].held[eval_term(eval, entry)->constant]};
}

/* The one input of a choice that is not the choice itself, or 0. */
static struct eval_ref sole_input(const struct eval_context *eval, struct eval_ref choice)
{
    uint32_t sole = 0;
    for (size_t i = 0; i < eval_term(eval, choice)->b; i++) {
        uint32_t input = eval_input(eval, choice, i).index;
        if (input != choice.index && sole && input != sole)
            return ref_beside(choice, 0);
        sole = input == choice.index ? sole : input;
    }
    /* A loop that begins its routine has no input for the way in. */
    bool has_way_in = eval_term(eval, choice)->b > 1;
    return ref_beside(choice, has_way_in ? sole : 0);
}

/* A term is made after all that it is made of, but for the way back in a loop. */
static struct eval_ref first_value(const struct eval_context *eval, struct eval_ref loop)
{
    for (size_t i = 0; i < eval_term(eval, loop)->b; i++)
        if (eval_input(eval, loop, i).index < loop.index)
            return eval_input(eval, loop, i);
    return ref_beside(loop, 0);
}

static bool evaluate(struct eval_context *eval, struct eval_ref ref, int64_t *value);

static bool evaluate_pair(struct eval_context *eval, struct eval_ref ref, int64_t *value)
{
    const struct term *term = eval_term(eval, ref);
    int64_t a;
    int64_t b;
    if (!evaluate(eval, ref_beside(ref, term->a), &a) ||
        !evaluate(eval, ref_beside(ref, term->b), &b))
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

static bool evaluate_operands(struct eval_context *eval, struct eval_ref ref, int64_t *value)
{
    const struct term *term = eval_term(eval, ref);
    switch (term->kind) {
    case TERM_CONSTANT:
        *value = term->constant;
        return true;
    case TERM_IN_MODULE:
        *value = (int64_t)(eval->frames[ref.frame].bias + (uint64_t)term->constant);
        return true;
    case TERM_ENTRY:
        return evaluate(eval, eval_argument(eval, ref), value);
    case TERM_COPY:
    case TERM_KEPT:
        return evaluate(eval, ref_beside(ref, term->a), value);
    case TERM_ADD:
    case TERM_SUBTRACT:
    case TERM_MULTIPLY:
    case TERM_MASK:
        return evaluate_pair(eval, ref, value);
    case TERM_LOAD:
        return evaluate(eval, ref_beside(ref, term->a), value) &&
               snapshot_read(eval->snapshot, *value, term->constant, value);
    case TERM_PHI:
        return evaluate(eval, sole_input(eval, ref), value);
    case TERM_LOOP_PHI:
        /* Variables that step together stay as far apart as they began. */
        return evaluate(eval, eval->assumes ? first_value(eval, ref) : sole_input(eval, ref),
                        value);
    default:
        return false;
    }
}

static bool evaluate(struct eval_context *eval, struct eval_ref ref, int64_t *value)
{
    if (ref.index == 0 || --eval->effort < 0)
        return false;
    const struct fact *fact = find_fact(eval, ref);
    if (fact) {
        *value = fact->value;
        return true;
    }
    if (!evaluate_operands(eval, ref, value)) {
        if (!eval->assumes)
            return false;
        *value = (int64_t)((ref.index * EVAL_MAX_FRAMES + ref.frame) * 0x9e3779b97f4a7c15 >> 34);
    }
    *value = fit(eval_term(eval, ref), *value);
    return true;
}

static bool evaluate_afresh(struct eval_context *eval, struct eval_ref term, bool assumes,
                            int64_t *value)
{
    eval->effort = EVAL_EFFORT;
    eval->assumes = assumes;
    return evaluate(eval, term, value);
}

bool eval_value(struct eval_context *eval, struct eval_ref term, int64_t *value)
{
    return evaluate_afresh(eval, term, false, value);
}

int64_t eval_assumed_value(struct eval_context *eval, struct eval_ref term)
{
    int64_t value = 0;
    evaluate_afresh(eval, term, true, &value);
    return value;
}

/* Undoes one instruction: from its result and one operand, the other. */
static void solve(struct eval_context *eval, struct eval_ref ref, int64_t result)
{
    const struct term *term = eval_term(eval, ref);
    struct eval_ref a = ref_beside(ref, term->a);
    struct eval_ref b = ref_beside(ref, term->b);
    if (term->kind == TERM_COPY && !arch_is_pointer_like(eval->arch, result))
        learn(eval, a, result);
    if (term->kind != TERM_ADD && term->kind != TERM_SUBTRACT && term->kind != TERM_MULTIPLY)
        return;
    int64_t value_a = 0;
    int64_t value_b = 0;
    bool knows_a = eval_value(eval, a, &value_a);
    if (knows_a == eval_value(eval, b, &value_b))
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
    learn(eval, knows_a ? b : a, fit(term, other));
}

static void learn_innermost(struct eval_context *eval)
{
    const struct snapshot *snapshot = eval->snapshot;
    const struct eval_frame *frame = &eval->frames[0];
    for (size_t i = 0; i < eval->arch->register_count; i++)
        learn(eval, (struct eval_ref){0, frame->held[i]}, snapshot->registers[i]);
    for (size_t i = frame->cfg->first_slot; i < frame->cfg->slot_end; i++) {
        const struct stack_slot *slot = &frame->cfg->slots[i];
        int64_t value;
        if (snapshot_read(snapshot, snapshot->registers[slot->base] + slot->displacement,
                          slot->size, &value))
            learn(eval, (struct eval_ref){0, frame->held[i]}, value);
    }
}

/* A caller's registers are known as far as its callee has not lost them. */
static void learn_from_callee(struct eval_context *eval, uint32_t caller)
{
    for (size_t i = 0; i < eval->arch->register_count; i++) {
        struct eval_ref entry = {caller - 1, eval->frames[caller - 1].cfg->arguments[i]};
        const struct fact *fact = find_fact(eval, entry);
        if (fact && i != eval->arch->stack_pointer)
            learn(eval, eval_argument(eval, entry), fact->value);
    }
}

void eval_init(struct eval_context *eval, const struct snapshot *snapshot)
{
    eval->arch = snapshot->places[0].cfg->arch;
    eval->snapshot = snapshot;
    eval->frame_count = snapshot->place_count;
    for (size_t i = 0; i < eval->frame_count; i++) {
        struct eval_frame *frame = &eval->frames[i];
        frame->cfg = snapshot->places[i].cfg;
        frame->bias = snapshot->places[i].bias;
        frame->operation = snapshot->places[i].operation;
        frame->fact_count = 0;
        cfg_terms_before(frame->cfg, frame->operation, frame->held);
    }
    for (uint32_t i = 0; i < eval->frame_count; i++) {
        const struct eval_frame *frame = &eval->frames[i];
        if (i == 0)
            learn_innermost(eval);
        else
            learn_from_callee(eval, i);
        for (int pass = 0; pass < SOLVING_PASSES; pass++)
            for (size_t k = 0; k < frame->fact_count; k++)
                solve(eval, (struct eval_ref){i, frame->facts[k].term}, frame->facts[k].value);
    }
}

void eval_advance(struct eval_context *eval, uint32_t frame, uint32_t loop)
{
    struct eval_frame *now = &eval->frames[frame];
    const struct function_cfg *cfg = now->cfg;
    uint32_t head = cfg->loops[loop].head;
    uint32_t at_end[STORAGE_COUNT];
    cfg_terms_before(cfg, block_last(&cfg->blocks[cfg->loops[loop].latch]), at_end);
    struct fact carried[STORAGE_COUNT];
    size_t count = 0;
    for (size_t storage = 0; storage < cfg->storage_count; storage++) {
        carried[count].term = cfg->entry_terms[head * cfg->storage_count + storage];
        count += eval_value(eval, (struct eval_ref){frame, at_end[storage]}, &carried[count].value);
    }
    size_t kept = 0;
    for (size_t i = 0; i < now->fact_count; i++) {
        const struct term *term = &cfg->terms[now->facts[i].term];
        if (term->kind == TERM_ENTRY || !cfg_loop_holds(cfg, loop, term->block))
            now->facts[kept++] = now->facts[i];
    }
    now->fact_count = kept;
    for (size_t i = 0; i < count; i++)
        learn(eval, (struct eval_ref){frame, carried[i].term}, carried[i].value);
}

static bool find_nearby(struct eval_context *eval, struct eval_ref ref, int depth,
                        uint64_t *address)
{
    int64_t value;
    if (eval_value(eval, ref, &value)) {
        *address = value;
        return arch_is_pointer_like(eval->arch, value);
    }
    const struct term *term = eval_term(eval, ref);
    if (depth == 0)
        return false;
    if (term->kind == TERM_ADD)
        return find_nearby(eval, ref_beside(ref, term->a), depth - 1, address) ||
               find_nearby(eval, ref_beside(ref, term->b), depth - 1, address);
    if (term->kind == TERM_ENTRY)
        return find_nearby(eval, eval_argument(eval, ref), depth - 1, address);
    /* The last input is the loop's way back, which holds the next pointer. */
    if ((term->kind == TERM_LOOP_PHI || term->kind == TERM_PHI) && term->b <= 4)
        for (size_t i = term->b; i-- > 0;)
            if (find_nearby(eval, eval_input(eval, ref, i), depth - 1, address))
                return true;
    return false;
}

bool eval_address_nearby(struct eval_context *eval, struct eval_ref term, uint64_t *address)
{
    if (find_nearby(eval, term, 0, address))
        return true;
    const struct eval_frame *frame = &eval->frames[term.frame];
    uint32_t loop = cfg_loop_of(frame->cfg, frame->operation);
    if (loop) {
        struct eval_context next = *eval;
        eval_advance(&next, term.frame, loop);
        if (find_nearby(&next, term, 0, address))
            return true;
    }
    return find_nearby(eval, term, NEARBY_DEPTH, address);
}
