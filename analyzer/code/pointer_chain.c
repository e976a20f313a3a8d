#include "analyzer/code/pointer_chain.h"

#include "analyzer/code/iteration_delta.h"

enum {
    MAX_TERMS = 96,
    /* A node's links are taken to be this near to the field that was waited for. */
    NODE_BYTES = 256,
    /* Nodes of one structure are in one area of the address space. */
    MAX_HOP_BITS = 36,
    /* A short std::string points into itself. */
    INLINE_TEXT_OFFSET = 16,
};

/* The terms that an address depends on. */
struct dependencies {
    struct eval_ref terms[MAX_TERMS];
    size_t count;
};

static void include(struct dependencies *dependencies, struct eval_ref term)
{
    for (size_t i = 0; i < dependencies->count; i++)
        if (ref_equals(dependencies->terms[i], term))
            return;
    if (term.index && dependencies->count < MAX_TERMS)
        dependencies->terms[dependencies->count++] = term;
}

/* A link leads to the next node: a load, or a call such as an iterator's increment. */
static bool is_link(const struct term *term)
{
    return (term->kind == TERM_LOAD && term->constant >= 4) || term->kind == TERM_CALL;
}

enum reach {
    WITHIN_ITERATION, /* up to the nearest links, or to the start of the iteration */
    TO_LINKS,
    THROUGH_LINKS,
};

/* Stops at hashes and comparisons, whose results are not pointers. */
static void trace(const struct eval_context *eval, struct eval_ref address, enum reach reach,
                  struct dependencies *dependencies)
{
    dependencies->count = 0;
    include(dependencies, address);
    for (size_t i = 0; i < dependencies->count; i++) {
        struct eval_ref ref = dependencies->terms[i];
        const struct term *term = eval_term(eval, ref);
        if (term->kind == TERM_ENTRY) {
            include(dependencies, eval_argument(eval, ref));
        } else if (term->kind == TERM_PHI || term->kind == TERM_LOOP_PHI) {
            bool goes_on = term->kind == TERM_PHI || reach != WITHIN_ITERATION;
            for (size_t input = 0; goes_on && input < term->b; input++)
                include(dependencies, eval_input(eval, ref, input));
        } else if (term->kind == TERM_LOAD || term->kind == TERM_CALL) {
            if (reach == THROUGH_LINKS && is_link(term))
                include(dependencies, ref_sibling(ref, term->a));
        } else if (term->kind != TERM_OTHER) {
            include(dependencies, ref_sibling(ref, term->a));
            include(dependencies, ref_sibling(ref, term->b));
        }
    }
}

static bool depends_on_itself(const struct eval_context *eval, struct eval_ref link)
{
    const struct function_cfg *cfg = eval->frames[link.frame].cfg;
    bool is_recursive = link.frame > 0 && cfg == eval->frames[link.frame - 1].cfg;
    struct dependencies dependencies;
    trace(eval, ref_sibling(link, eval_term(eval, link)->a), THROUGH_LINKS, &dependencies);
    for (size_t i = 0; i < dependencies.count; i++) {
        struct eval_ref term = dependencies.terms[i];
        if (ref_equals(term, link) ||
            (is_recursive && term.frame == link.frame && eval_term(eval, term)->kind == TERM_ENTRY))
            return true;
    }
    return false;
}

/* The address of a load; 0 for another term, or where it is unknown. */
static uint64_t loaded_from(struct eval_context *eval, struct eval_ref ref)
{
    const struct term *term = eval_term(eval, ref);
    int64_t address;
    bool is_known =
        term->kind == TERM_LOAD && eval_value(eval, ref_sibling(ref, term->a), &address);
    return is_known && arch_is_pointer_like(eval->arch, address) ? address : 0;
}

/* The link's address may be overwritten by the time of the sample, so this tries two iterations. */
static uint64_t hop_by_iterating(const struct eval_context *eval, struct eval_ref link)
{
    const struct term *term = eval_term(eval, link);
    uint32_t loop = eval->frames[link.frame].cfg->blocks[term->block].loop;
    struct eval_context future = *eval;
    uint64_t before = 0;
    for (int i = 0; loop && i < 3; i++) {
        uint64_t address = loaded_from(&future, link);
        if (before && address)
            return magnitude((int64_t)(address - before));
        before = address;
        eval_advance(&future, link.frame, loop);
    }
    return 0;
}

/* In an unrolled loop, one link follows another within an iteration. */
static uint64_t hop_within_iteration(struct eval_context *eval, struct eval_ref link,
                                     uint64_t *node)
{
    struct dependencies cycle;
    trace(eval, link, THROUGH_LINKS, &cycle);
    for (size_t i = 0; i < cycle.count; i++) {
        uint64_t to = loaded_from(eval, cycle.terms[i]);
        if (!to)
            continue;
        struct dependencies before;
        trace(eval, ref_sibling(cycle.terms[i], eval_term(eval, cycle.terms[i])->a),
              WITHIN_ITERATION, &before);
        for (size_t k = 0; k < before.count; k++) {
            struct eval_ref earlier = before.terms[k];
            uint64_t from = loaded_from(eval, earlier);
            if (from && earlier.frame == cycle.terms[i].frame &&
                earlier.index < cycle.terms[i].index && depends_on_itself(eval, earlier)) {
                *node = to;
                return magnitude((int64_t)(to - from));
            }
        }
    }
    return 0;
}

static bool is_in_node(uint64_t address, uint64_t node)
{
    return magnitude((int64_t)(address - node)) < NODE_BYTES;
}

/* The link that led into a node, or else the shortest out of it. */
static uint64_t hop_by_pointers(const struct eval_context *eval, uint64_t node)
{
    const struct register_snapshot *snapshot = eval->snapshot;
    uint64_t out = 0;
    uint64_t in = 0;
    for (size_t i = 0; i < snapshot->word_count; i++) {
        const struct dump_word *word = &snapshot->words[i];
        uint64_t hop = magnitude((int64_t)(word->value - word->address));
        uint64_t *shortest = is_in_node(word->address, node) ? &out
                             : is_in_node(word->value, node) ? &in
                                                             : NULL;
        if (shortest && arch_is_pointer_like(eval->arch, (int64_t)word->value) &&
            hop >> MAX_HOP_BITS == 0 && hop != INLINE_TEXT_OFFSET &&
            (!*shortest || hop < *shortest))
            *shortest = hop;
    }
    return in ? in : out;
}

static void follow_link(struct eval_context *eval, struct eval_ref link,
                        struct pointer_chain *chain)
{
    chain->is_linked = true;
    chain->slot = 0;
    chain->hop = hop_by_iterating(eval, link);
    if (!chain->hop)
        chain->hop = hop_within_iteration(eval, link, &chain->node);
    if (!chain->hop)
        chain->hop = hop_by_pointers(eval, chain->node);
}

bool pointer_chain_find(struct eval_context *eval, struct eval_ref access,
                        struct pointer_chain *chain)
{
    struct eval_ref address = eval_access(eval, access);
    struct dependencies dependencies;
    *chain = (struct pointer_chain){0};
    if (!eval_address_nearby(eval, address, &chain->node))
        return false;
    trace(eval, address, TO_LINKS, &dependencies);
    for (size_t i = 0; i < dependencies.count; i++) {
        struct eval_ref link = dependencies.terms[i];
        if (!is_link(eval_term(eval, link)))
            continue;
        /* An array inside a node is scanned, and is no pointer chain. */
        struct loop_level level;
        if (level_first(eval, access, &level) &&
            iteration_delta_is_zero(iteration_delta_of(eval, level, link)))
            continue;
        if (depends_on_itself(eval, link)) {
            follow_link(eval, link, chain);
            return true;
        }
        if (!chain->slot && eval_term(eval, link)->constant == sizeof(uint64_t))
            chain->slot = loaded_from(eval, link);
    }
    return chain->slot != 0;
}
