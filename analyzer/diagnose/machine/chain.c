#include "analyzer/diagnose/machine/chain.h"

#include "analyzer/diagnose/machine/motion.h"

enum {
    MAX_TERMS = 96,
    /* A node's links are taken to be this near to the field that was waited for. */
    NODE_BYTES = 256,
    /* Nodes of one structure are in one area of the address space. */
    MAX_HOP_BITS = 36,
};

/* The terms that an address is made of. */
struct ancestry {
    struct scene_ref terms[MAX_TERMS];
    size_t count;
};

static void include(struct ancestry *ancestry, struct scene_ref term)
{
    for (size_t i = 0; i < ancestry->count; i++)
        if (ref_equals(ancestry->terms[i], term))
            return;
    if (term.index && ancestry->count < MAX_TERMS)
        ancestry->terms[ancestry->count++] = term;
}

/* A call is taken to step from the node that it is given, as an iterator's increment does. */
static bool is_link(const struct term *term)
{
    return (term->kind == TERM_LOAD && term->constant >= 4) || term->kind == TERM_CALL;
}

/* Hashing and comparing end the trail: their results are not where the pointer leads. */
static void trace(const struct scene *scene, struct scene_ref address, bool through_links,
                  struct ancestry *ancestry)
{
    ancestry->count = 0;
    include(ancestry, address);
    for (size_t i = 0; i < ancestry->count; i++) {
        struct scene_ref ref = ancestry->terms[i];
        const struct term *term = scene_term(scene, ref);
        if (term->kind == TERM_ENTRY) {
            include(ancestry, scene_argument(scene, ref));
        } else if (term->kind == TERM_CHOICE || term->kind == TERM_LOOP) {
            for (size_t input = 0; input < term->b; input++)
                include(ancestry, scene_input(scene, ref, input));
        } else if (term->kind == TERM_LOAD || term->kind == TERM_CALL) {
            if (through_links && is_link(term))
                include(ancestry, ref_beside(ref, term->a));
        } else if (term->kind != TERM_OTHER) {
            include(ancestry, ref_beside(ref, term->a));
            include(ancestry, ref_beside(ref, term->b));
        }
    }
}

static bool feeds_itself(const struct scene *scene, struct scene_ref link)
{
    const struct routine *routine = scene->frames[link.frame].routine;
    bool is_recursive = link.frame > 0 && routine == scene->frames[link.frame - 1].routine;
    struct ancestry ancestry;
    trace(scene, ref_beside(link, scene_term(scene, link)->a), true, &ancestry);
    for (size_t i = 0; i < ancestry.count; i++) {
        struct scene_ref term = ancestry.terms[i];
        if (ref_equals(term, link) || (is_recursive && term.frame == link.frame &&
                                       scene_term(scene, term)->kind == TERM_ENTRY))
            return true;
    }
    return false;
}

/* The sample may have lost the link's address already, so this tries two iterations. */
static uint64_t hop_by_iterating(const struct scene *scene, struct scene_ref link)
{
    const struct term *term = scene_term(scene, link);
    uint32_t loop = scene->frames[link.frame].routine->blocks[term->block].loop;
    struct scene future = *scene;
    int64_t before = 0;
    for (int i = 0; loop && i < 3; i++) {
        int64_t address;
        if (!scene_value(&future, ref_beside(link, term->a), &address) || !is_pointer_like(address))
            address = 0;
        if (before && address)
            return magnitude(address - before);
        before = address;
        scene_advance(&future, link.frame, loop);
    }
    return 0;
}

/* The distance to the nearest node that this one points to. */
static uint64_t hop_by_pointers(const struct snapshot *snapshot, uint64_t node)
{
    uint64_t nearest = 0;
    for (size_t i = 0; i < snapshot->word_count; i++) {
        const struct dump_word *word = &snapshot->words[i];
        uint64_t hop = magnitude((int64_t)(word->value - word->address));
        if (magnitude((int64_t)(word->address - node)) < NODE_BYTES &&
            is_pointer_like((int64_t)word->value) && hop >> MAX_HOP_BITS == 0 &&
            (nearest == 0 || hop < nearest))
            nearest = hop;
    }
    return nearest;
}

static uint64_t find_hop(struct scene *scene, struct scene_ref address, struct scene_ref link)
{
    uint64_t node;
    uint64_t hop = hop_by_iterating(scene, link);
    if (hop == 0 && scene_address_nearby(scene, address, &node))
        hop = hop_by_pointers(scene->snapshot, node);
    return hop;
}

static uint64_t find_slot(struct scene *scene, struct scene_ref link)
{
    const struct term *term = scene_term(scene, link);
    int64_t address;
    bool is_pointer = term->kind == TERM_LOAD && term->constant == sizeof(uint64_t);
    return is_pointer && scene_value(scene, ref_beside(link, term->a), &address) ? address : 0;
}

bool chain_find(struct scene *scene, struct scene_ref access, struct chain *chain)
{
    struct scene_ref address = scene_access(scene, access);
    struct ancestry ancestry;
    *chain = (struct chain){0};
    trace(scene, address, false, &ancestry);
    for (size_t i = 0; i < ancestry.count; i++) {
        struct scene_ref link = ancestry.terms[i];
        if (!is_link(scene_term(scene, link)))
            continue;
        /* An array inside a node is swept, not chased. */
        struct level level;
        if (level_first(scene, access, &level) && motion_is_still(motion_of(scene, level, link)))
            continue;
        if (feeds_itself(scene, link)) {
            *chain = (struct chain){.is_linked = true, .hop = find_hop(scene, address, link)};
            return true;
        }
        if (!chain->slot)
            chain->slot = find_slot(scene, link);
    }
    return chain->slot != 0;
}
