/*
 * One thread's unwinder: the steps of the walk in progress, and the memo of the last stack.
 *
 * The memo lists, root first, every word of the stack that decided the last walk. A new walk that
 * arrives at one of its frames, and finds the words above it unchanged, is finished. Those loads
 * do not depend on each other, so they cost a fraction of a step. May be used anywhere.
 */
#ifndef PROFINJ_UNWIND_UNWINDER_H
#define PROFINJ_UNWIND_UNWINDER_H

#include "preload/unwind/rules/rule_cache.h"
#include "preload/unwind/unwind.h"

enum step_flag {
    STEP_AFTER_CALL = 1 << 0, /* the frame is shown at the byte before its PC */
    STEP_GUESSED = 1 << 1,    /* its caller was found without tables */
    STEP_USES_BP = 1 << 2,    /* its caller depends on rbp */
    STEP_OPAQUE = 1 << 3,     /* its caller depends on more than the memo can check */
};

/* A frame, and how its caller was found. */
struct step {
    uintptr_t pc, sp, bp;
    uintptr_t bp_slot;  /* where the caller's rbp was, or 0 if it was still in the register */
    uintptr_t cfa_slot; /* where the caller's rsp was, or 0 if it was computed */
    uint32_t flags;
};

struct memo_frame {
    uintptr_t pc, sp, bp;
    uint32_t check_count; /* the checks that lead from this frame to the root */
    uint32_t flags;       /* STEP_GUESSED and STEP_USES_BP hold for that whole way */
};

struct memo_check {
    const uintptr_t *address;
    uintptr_t value;
};

enum {
    MEMO_CHECKS_PER_FRAME = 3
};

struct unwinder {
    uintptr_t stack_low, stack_high;
    uint32_t depth;
    uint32_t count;      /* of `frames` */
    uint32_t joinable;   /* of `memo`, which describes the first of those */
    uint32_t generation; /* of the rule cache, when the memo was made */
    uint32_t debt;       /* frames walked beyond the depth, and not yet made up for */
    struct step *steps;
    struct memo_frame *memo;
    struct memo_check *checks;
    uintptr_t frames[];
};

/* How far one walk has got in the memo. */
struct memo_cursor {
    uint32_t candidates; /* the frames that it may still arrive at */
    uint32_t verified;   /* the checks that have passed */
};

static inline bool unwinder_owns(const struct unwinder *unwinder, uintptr_t sp)
{
    return sp >= unwinder->stack_low && sp < unwinder->stack_high;
}

/* Of a stack that is too deep, this many frames are kept at the root's end. */
static inline uint32_t unwinder_root_share(const struct unwinder *unwinder)
{
    return unwinder->depth / 2;
}

/* The steps nearest the leaf stay where they are, and the later ones go round in a ring. */
static inline struct step *unwinder_step(const struct unwinder *unwinder, uint32_t index)
{
    uint32_t ring = unwinder_root_share(unwinder) + 1, fixed = unwinder->depth + 1 - ring;
    return &unwinder->steps[index <= unwinder->depth ? index : fixed + (index - fixed) % ring];
}

static inline struct memo_cursor memo_begin(struct unwinder *unwinder)
{
    /* Relaxed: code that the thread is running cannot have been unloaded without its knowing. */
    uint32_t generation = atomic_load_explicit(&rule_cache_generation, memory_order_relaxed);
    if (unwinder->generation != generation) {
        unwinder->generation = generation;
        unwinder->count = unwinder->joinable = 0;
    }
    return (struct memo_cursor){.candidates = unwinder->joinable};
}

/* Drops the candidates whose way to the root has changed. The rest must lie in the live stack. */
static inline void memo_verify(const struct unwinder *unwinder, struct memo_cursor *cursor)
{
    const struct memo_check *check = unwinder->checks + cursor->verified;
    const struct memo_check *end =
        unwinder->checks + unwinder->memo[cursor->candidates - 1].check_count;
    while (check + 4 <= end &&
           !((*check[0].address ^ check[0].value) | (*check[1].address ^ check[1].value) |
             (*check[2].address ^ check[2].value) | (*check[3].address ^ check[3].value)))
        check += 4;
    while (check < end && *check->address == check->value)
        check++;
    cursor->verified = (uint32_t)(check - unwinder->checks);
    while (unwinder->memo[cursor->candidates - 1].check_count > cursor->verified)
        cursor->candidates--;
}

/* Drops the candidates that are deeper than `sp`, and returns whether any is left. */
static inline bool memo_advance(const struct unwinder *unwinder, struct memo_cursor *cursor,
                                uintptr_t sp)
{
    while (cursor->candidates && unwinder->memo[cursor->candidates - 1].sp < sp)
        cursor->candidates--;
    return cursor->candidates;
}

/* Whether a frame in the thread's stack, and all its callers, are the cursor's candidates. */
static inline bool memo_joins(const struct unwinder *unwinder, struct memo_cursor *cursor,
                              uintptr_t pc, uintptr_t sp, uintptr_t bp, uint32_t flags)
{
    if (!memo_advance(unwinder, cursor, sp))
        return false;
    uint32_t count = cursor->candidates;
    const struct memo_frame *frame = &unwinder->memo[count - 1];
    if (frame->sp != sp || frame->pc != pc || (frame->flags ^ flags) & STEP_AFTER_CALL ||
        (frame->flags & STEP_USES_BP && frame->bp != bp))
        return false;
    memo_verify(unwinder, cursor);
    return cursor->candidates == count;
}

/* The stack is the first `kept` frames of the memo and then the steps, which fit in the depth. */
void memo_finish(struct unwinder *unwinder, uint32_t kept, uint32_t steps,
                 struct unwind_stack *stack);

/* The same, less the middle. Without `adjacent`, the steps do not reach the kept frames. */
void memo_finish_deep(struct unwinder *unwinder, uint32_t kept, uint32_t steps, bool adjacent,
                      struct unwind_stack *stack);

/* The stack is the steps, which fit in the depth and reach no root. */
void memo_finish_truncated(struct unwinder *unwinder, uint32_t steps, struct unwind_stack *stack);

#endif
