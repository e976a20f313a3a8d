#include "analyzer/code/eval_context.h"

enum {
    SOLVING_PASSES = 2,
    NEARBY_DEPTH = 5,
};

static int64_t fit(const struct term *term, uint64_t value)
{
    return term->is_narrow ? (int32_t)value : (int64_t)value;
}

static const struct known_value *find_known(const struct eval_context *eval, struct eval_ref term)
{
    const struct eval_frame *frame = &eval->frames[term.frame];
    for (size_t i = 0; i < frame->known_count; i++)
        if (frame->known[i].term == term.index)
            return &frame->known[i];
    return NULL;
}

static void learn(struct eval_context *eval, struct eval_ref ref, uint64_t value)
{
    struct eval_frame *frame = &eval->frames[ref.frame];
    const struct term *term = eval_term(eval, ref);
    if (ref.index && term->kind != TERM_CONSTANT && frame->known_count < EVAL_MAX_KNOWN &&
        !find_known(eval, ref))
        frame->known[frame->known_count++] = (struct known_value){ref.index, fit(term, value)};
}

bool snapshot_read(const struct register_snapshot *snapshot, uint64_t address, size_t size,
                   int64_t *value)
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
        return ref_sibling(entry, 0);
    uint32_t caller = entry.frame + 1;
    return (struct eval_ref){caller, eval->frames[caller].held[eval_term(eval, entry)->constant]};
}

/* The one input of a phi that is not the phi itself, or 0. */
static struct eval_ref sole_input(const struct eval_context *eval, struct eval_ref phi)
{
    uint32_t sole = 0;
    for (size_t i = 0; i < eval_term(eval, phi)->b; i++) {
        uint32_t input = eval_input(eval, phi, i).index;
        if (input != phi.index && sole && input != sole)
            return ref_sibling(phi, 0);
        sole = input == phi.index ? sole : input;
    }
    /* A loop at the very start of a function has no input for its entry edge. */
    bool has_entry_edge = eval_term(eval, phi)->b > 1;
    return ref_sibling(phi, has_entry_edge ? sole : 0);
}

/* An operand has a lower index than its user, unless it comes over a back edge. */
static struct eval_ref first_value(const struct eval_context *eval, struct eval_ref loop)
{
    for (size_t i = 0; i < eval_term(eval, loop)->b; i++)
        if (eval_input(eval, loop, i).index < loop.index)
            return eval_input(eval, loop, i);
    return ref_sibling(loop, 0);
}

static bool evaluate(struct eval_context *eval, struct eval_ref ref, int64_t *value);

static bool evaluate_pair(struct eval_context *eval, struct eval_ref ref, int64_t *value)
{
    const struct term *term = eval_term(eval, ref);
    int64_t a;
    int64_t b;
    if (!evaluate(eval, ref_sibling(ref, term->a), &a) ||
        !evaluate(eval, ref_sibling(ref, term->b), &b))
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
        return evaluate(eval, ref_sibling(ref, term->a), value);
    case TERM_ADD:
    case TERM_SUBTRACT:
    case TERM_MULTIPLY:
    case TERM_MASK:
        return evaluate_pair(eval, ref, value);
    case TERM_LOAD:
        return evaluate(eval, ref_sibling(ref, term->a), value) &&
               snapshot_read(eval->snapshot, *value, term->constant, value);
    case TERM_PHI:
        return evaluate(eval, sole_input(eval, ref), value);
    case TERM_LOOP_PHI:
        /* Induction variables with equal steps keep their initial difference. */
        return evaluate(
            eval, eval->invents_unknowns ? first_value(eval, ref) : sole_input(eval, ref), value);
    default:
        return false;
    }
}

static bool evaluate(struct eval_context *eval, struct eval_ref ref, int64_t *value)
{
    if (ref.index == 0 || --eval->visits_left < 0)
        return false;
    const struct known_value *known = find_known(eval, ref);
    if (known) {
        *value = known->value;
        return true;
    }
    if (!evaluate_operands(eval, ref, value)) {
        if (!eval->invents_unknowns)
            return false;
        *value = (int64_t)((ref.index * EVAL_MAX_FRAMES + ref.frame) * 0x9e3779b97f4a7c15 >> 34);
    }
    *value = fit(eval_term(eval, ref), *value);
    return true;
}

static bool start_query(struct eval_context *eval, struct eval_ref term, bool invents_unknowns,
                        int64_t *value)
{
    eval->visits_left = EVAL_MAX_VISITS;
    eval->invents_unknowns = invents_unknowns;
    return evaluate(eval, term, value);
}

bool eval_value(struct eval_context *eval, struct eval_ref term, int64_t *value)
{
    return start_query(eval, term, false, value);
}

int64_t eval_assumed_value(struct eval_context *eval, struct eval_ref term)
{
    int64_t value = 0;
    start_query(eval, term, true, &value);
    return value;
}

/* Computes an unknown operand from the result and the other operand. */
static void solve(struct eval_context *eval, struct eval_ref ref, int64_t result)
{
    const struct term *term = eval_term(eval, ref);
    struct eval_ref a = ref_sibling(ref, term->a);
    struct eval_ref b = ref_sibling(ref, term->b);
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
    const struct register_snapshot *snapshot = eval->snapshot;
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

/* A caller's register is known if the callee still has the value that it received in it. */
static void learn_from_callee(struct eval_context *eval, uint32_t caller)
{
    for (size_t i = 0; i < eval->arch->register_count; i++) {
        struct eval_ref entry = {caller - 1, eval->frames[caller - 1].cfg->arguments[i]};
        const struct known_value *known = find_known(eval, entry);
        if (known && i != eval->arch->stack_pointer)
            learn(eval, eval_argument(eval, entry), known->value);
    }
}

void eval_init(struct eval_context *eval, const struct register_snapshot *snapshot)
{
    eval->arch = snapshot->positions[0].cfg->arch;
    eval->snapshot = snapshot;
    eval->frame_count = snapshot->position_count;
    for (size_t i = 0; i < eval->frame_count; i++) {
        struct eval_frame *frame = &eval->frames[i];
        frame->cfg = snapshot->positions[i].cfg;
        frame->bias = snapshot->positions[i].bias;
        frame->operation = snapshot->positions[i].operation;
        frame->known_count = 0;
        cfg_terms_before(frame->cfg, frame->operation, frame->held);
    }
    for (uint32_t i = 0; i < eval->frame_count; i++) {
        const struct eval_frame *frame = &eval->frames[i];
        if (i == 0)
            learn_innermost(eval);
        else
            learn_from_callee(eval, i);
        for (int pass = 0; pass < SOLVING_PASSES; pass++)
            for (size_t k = 0; k < frame->known_count; k++)
                solve(eval, (struct eval_ref){i, frame->known[k].term}, frame->known[k].value);
    }
}

void eval_advance(struct eval_context *eval, uint32_t frame, uint32_t loop)
{
    struct eval_frame *now = &eval->frames[frame];
    const struct function_cfg *cfg = now->cfg;
    uint32_t header = cfg->loops[loop].header;
    uint32_t at_end[STORAGE_COUNT];
    cfg_terms_before(cfg, block_last(&cfg->blocks[cfg->loops[loop].latch]), at_end);
    struct known_value carried[STORAGE_COUNT];
    size_t count = 0;
    for (size_t storage = 0; storage < cfg->storage_count; storage++) {
        carried[count].term = cfg->entry_terms[header * cfg->storage_count + storage];
        count += eval_value(eval, (struct eval_ref){frame, at_end[storage]}, &carried[count].value);
    }
    size_t kept = 0;
    for (size_t i = 0; i < now->known_count; i++) {
        const struct term *term = &cfg->terms[now->known[i].term];
        if (term->kind == TERM_ENTRY || !cfg_loop_contains(cfg, loop, term->block))
            now->known[kept++] = now->known[i];
    }
    now->known_count = kept;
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
        return find_nearby(eval, ref_sibling(ref, term->a), depth - 1, address) ||
               find_nearby(eval, ref_sibling(ref, term->b), depth - 1, address);
    if (term->kind == TERM_ENTRY)
        return find_nearby(eval, eval_argument(eval, ref), depth - 1, address);
    /* The last input comes over the back edge, which holds the next pointer. */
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
