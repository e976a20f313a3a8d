#include "preload/unwind/frame_pointer_search.h"

#include "preload/sys/loader.h"
#include "preload/unwind/rule_search.h"
#include "preload/unwind/rules/tables.h"

enum {
    /* What arguments on the stack may add to the size that the prologue gives. */
    NEAR_BYTES = 256,
    /* What alloca or a realignment may add, in which stale frames can lie. */
    FAR_BYTES = 1 << 20,
    MAX_CHAIN = 1024,
    /* The frames that start a thread, whose indirect calls leave nothing stale. */
    START_FRAMES = 3,
};

struct candidate {
    struct frame frame, caller;
    struct address_range function;
    uintptr_t root_sp; /* where its chain ends */
};

/* Tries the candidate's rbp. */
static bool is_possible(struct memory_reader *reader, struct candidate *candidate)
{
    struct frame *frame = &candidate->frame;
    struct loaded_module module;
    uint64_t pc;
    /* The first test spares most words the cost of the second. */
    return memory_reader_word(reader, frame->registers.value[UNWIND_FP] + 8, &pc) &&
           loader_find_module(pc, &module) &&
           frame_leave(reader, frame, &frame->rule, &candidate->caller);
}

/* What the chain from a candidate to the root tells. */
enum chain {
    CHAIN_FALSE,
    CHAIN_SOUND,
    CHAIN_AMBIGUOUS, /* another indirect call further up could be the real one */
};

/* A stale chain unwinds too, since it runs into the real one. Goes as far as the tables do. */
static enum chain follow_chain(struct memory_reader *reader, struct candidate *candidate,
                               bool is_named)
{
    struct frame frame = candidate->caller, caller;
    int length = 0, rival = MAX_CHAIN;
    if (!is_named && frame.rule.kind == RULE_ROOT)
        return CHAIN_FALSE; /* a stray copy of the root's address, with no chain to prove it */
    for (; length < MAX_CHAIN && frame.rule.kind != RULE_ROOT; length++, frame = caller) {
        if (!is_named && address_range_holds(candidate->function, frame.registers.value[UNWIND_PC]))
            return CHAIN_FALSE;
        if (!is_named && length && length < rival && !frame_callee(reader, &frame))
            rival = length;
        if (frame.rule.kind == RULE_NONE)
            break;
        if (!frame_leave(reader, &frame, &frame.rule, &caller))
            return CHAIN_FALSE;
    }
    candidate->root_sp = frame.registers.value[UNWIND_SP];
    return length - rival < START_FRAMES ? CHAIN_SOUND : CHAIN_AMBIGUOUS;
}

/* Moves the candidate's rbp up to the next place where a caller can be, short of `end`. */
static bool advance(struct memory_reader *reader, struct candidate *candidate, uintptr_t end)
{
    uint64_t *fp = &candidate->frame.registers.value[UNWIND_FP], word;
    for (*fp += 8; *fp < end && memory_reader_word(reader, *fp, &word); *fp += 8)
        if (is_possible(reader, candidate) && !(candidate->caller.rule.flags & RULE_NOT_CALLED))
            return true;
    return false;
}

/* The first candidate whose call instruction names the function, or else is indirect. */
static enum chain scan(struct memory_reader *reader, struct candidate *candidate, uintptr_t from,
                       size_t size, bool is_named)
{
    enum chain chain = CHAIN_FALSE;
    candidate->frame.registers.value[UNWIND_FP] = from - 8;
    while (chain == CHAIN_FALSE && advance(reader, candidate, from + size))
        if (frame_callee(reader, &candidate->caller) == (is_named ? candidate->function.start : 0))
            chain = follow_chain(reader, candidate, is_named);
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
    if (scan(reader, candidate, least, size, true) != CHAIN_FALSE)
        return true;
    enum chain chain = scan(reader, candidate, least, size, false);
    if (!is_variable || chain != CHAIN_SOUND)
        return !is_variable && chain != CHAIN_FALSE;
    /* Saved copies of return addresses can make a chain by chance, but the real one lies above. */
    struct candidate above = *candidate;
    return scan(reader, &above, candidate->root_sp, size, false) == CHAIN_FALSE;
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
