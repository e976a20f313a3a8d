#include "preload/unwind/frame_pointer_search.h"

#include "preload/sys/loader.h"
#include "preload/unwind/rule_search.h"
#include "preload/unwind/rules/tables.h"

enum {
    /* Arguments on the stack may add this much to the frame size that the prologue gives. */
    NEAR_BYTES = 256,
    /* alloca or a realignment may add this much, and stale frames can lie in that space. */
    FAR_BYTES = 1 << 20,
    MAX_CHAIN = 1024,
    /* This many frames start a thread. Their indirect calls do not make a chain ambiguous. */
    START_FRAMES = 3,
};

struct candidate {
    struct frame frame, caller;
    struct address_range function;
    uintptr_t root_sp; /* where its chain ends */
};

/* Whether the candidate's frame pointer leads to a plausible caller. */
static bool is_possible(struct memory_reader *reader, struct candidate *candidate)
{
    struct frame *frame = &candidate->frame;
    struct loaded_module module;
    uint64_t pc;
    /* The module lookup rejects most words before the costlier unwinding. */
    return memory_reader_word(reader, frame->registers.value[UNWIND_FP] + 8, &pc) &&
           loader_find_module(arch_strip_signature(pc), &module) &&
           frame_unwind(reader, frame, &frame->rule, &candidate->caller);
}

/* The result of unwinding from a candidate to the root. */
enum chain {
    CHAIN_INVALID,
    CHAIN_VALID,
    CHAIN_AMBIGUOUS, /* another indirect call further up could be the real one */
};

/* Unwinds as far as tables allow. A stale chain unwinds too, because it joins the real one. */
static enum chain follow_chain(struct memory_reader *reader, struct candidate *candidate,
                               bool is_direct)
{
    struct frame frame = candidate->caller, caller;
    int length = 0, rival = MAX_CHAIN;
    if (!is_direct && frame.rule.kind == RULE_ROOT)
        return CHAIN_INVALID; /* a stray copy of the root's address, with no chain to prove it */
    for (; length < MAX_CHAIN && frame.rule.kind != RULE_ROOT; length++, frame = caller) {
        if (!is_direct &&
            address_range_holds(candidate->function, frame.registers.value[UNWIND_PC]))
            return CHAIN_INVALID;
        if (!is_direct && length && length < rival && !frame_callee(reader, &frame))
            rival = length;
        if (frame.rule.kind == RULE_NONE)
            break;
        if (!frame_unwind(reader, &frame, &frame.rule, &caller))
            return CHAIN_INVALID;
    }
    candidate->root_sp = frame.registers.value[UNWIND_SP];
    return length - rival < START_FRAMES ? CHAIN_VALID : CHAIN_AMBIGUOUS;
}

/* Moves the candidate's frame pointer up to the next plausible frame record below `end`. */
static bool advance(struct memory_reader *reader, struct candidate *candidate, uintptr_t end)
{
    uint64_t *fp = &candidate->frame.registers.value[UNWIND_FP], word;
    for (*fp += 8; *fp < end && memory_reader_word(reader, *fp, &word); *fp += 8)
        if (is_possible(reader, candidate) && !(candidate->caller.rule.flags & RULE_NOT_CALLED))
            return true;
    return false;
}

/* Finds the first candidate whose call is a direct one of the function, or else is indirect. */
static enum chain scan(struct memory_reader *reader, struct candidate *candidate, uintptr_t from,
                       size_t size, bool is_direct)
{
    enum chain chain = CHAIN_INVALID;
    candidate->frame.registers.value[UNWIND_FP] = from - 8;
    while (chain == CHAIN_INVALID && advance(reader, candidate, from + size))
        if (frame_callee(reader, &candidate->caller) == (is_direct ? candidate->function.start : 0))
            chain = follow_chain(reader, candidate, is_direct);
    return chain;
}

static bool search(struct memory_reader *reader, struct candidate *candidate,
                   const struct rule *prologue)
{
    uintptr_t least = candidate->frame.registers.value[UNWIND_SP] + prologue->offset;
    bool is_variable = prologue->flags & RULE_GUESS;
    candidate->frame.registers.value[UNWIND_FP] = least;
    if (!is_variable && is_possible(reader, candidate))
        return true;
    size_t size = is_variable ? FAR_BYTES : NEAR_BYTES;
    if (scan(reader, candidate, least, size, true) != CHAIN_INVALID)
        return true;
    enum chain chain = scan(reader, candidate, least, size, false);
    if (!is_variable || chain != CHAIN_VALID)
        return !is_variable && chain != CHAIN_INVALID;
    /* Saved copies of return addresses can make a chain by chance, but the real one lies above. */
    struct candidate above = *candidate;
    return scan(reader, &above, candidate->root_sp, size, false) == CHAIN_INVALID;
}

bool frame_pointer_search(struct memory_reader *reader, const struct frame *frame,
                          struct frame *caller)
{
    if (frame->rule.kind != RULE_FRAME || frame->rule.base != UNWIND_FP ||
        register_is_known(&frame->registers, UNWIND_FP))
        return false;
    uintptr_t address = frame->registers.value[UNWIND_PC] - frame->registers.after_call;
    struct candidate candidate = {.frame = *frame};
    struct rule prologue;
    rule_search(reader, address, false, RULE_BY_PROLOGUE, &prologue);
    if (prologue.kind != RULE_FRAME ||
        !tables_function(reader, address, &candidate.function.start, &candidate.function.end))
        return false;
    candidate.frame.registers.known |= REGISTER_BIT(UNWIND_FP);
    bool found = search(reader, &candidate, &prologue);
    *caller = candidate.caller;
    return found;
}
