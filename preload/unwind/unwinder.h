/*
 * One thread's unwinder. May be used anywhere.
 *
 * A step is one frame of the walk in progress. The memo is the previous stack, root first, with a
 * list of checks: the address and value of each stack word that its walk depended on. When a walk
 * reaches a frame of the memo and the checks above that frame still hold, the rest of the stack is
 * the same. The checks are independent loads, so they cost much less than unwinding.
 */
#ifndef PROFINJ_UNWIND_UNWINDER_H
#define PROFINJ_UNWIND_UNWINDER_H

#include "preload/unwind/rules/rule_cache.h"
#include "preload/unwind/unwind.h"

enum step_flag {
    STEP_AFTER_CALL = 1 << 0,   /* the frame is shown at the byte before its PC */
    STEP_RECOVERED = 1 << 1,    /* its caller was found without tables */
    STEP_USES_FP = 1 << 2,      /* its caller depends on the frame pointer */
    STEP_UNVERIFIABLE = 1 << 3, /* its caller depends on more than the memo can check */
};

/* A frame, and how its caller was found. */
struct step {
    uintptr_t pc, sp, fp;
    uintptr_t fp_slot;  /* where the caller's fp was saved, or 0 if it stayed in the register */
    uintptr_t cfa_slot; /* where the caller's sp was saved, or 0 if it was computed */
    /* Where the return address was saved. It has no element if that is always just below sp. */
    uintptr_t return_slot[ARCH_HAS_LINK_REGISTER];
    uint32_t flags;
};

struct memo_check {
    const uintptr_t *address;
    uintptr_t value;
};

struct memo_frame {
    uintptr_t pc, sp, fp;
    struct memo_check *checks_end; /* of the checks between this frame and the root */
    uint32_t flags;                /* STEP_RECOVERED and STEP_USES_FP cover its callers too */
};

enum {
    MEMO_CHECKS_PER_FRAME = 3
};

struct unwinder {
    uintptr_t stack_low, stack_high;
    uint32_t depth;
    uint32_t count;         /* of `frames` */
    uint32_t generation;    /* of the rule cache, when the memo was made */
    uint32_t excess_frames; /* walked beyond the depth, less the allowance of each walk since */
    struct step *steps;
    /* memo[0] is a sentinel above every stack. The entries up to `memo_last` match `frames`. */
    struct memo_frame *memo, *memo_last;
    uintptr_t frames[];
};

/* How far one walk has got in the memo. */
struct memo_cursor {
    struct memo_frame *frame;          /* the deepest that the walk may still arrive at */
    const struct memo_check *verified; /* the end of the checks that have passed */
};

static inline bool unwinder_owns(const struct unwinder *unwinder, uintptr_t sp)
{
    return sp >= unwinder->stack_low && sp < unwinder->stack_high;
}

/* A stack that is too deep keeps this many frames next to the root. */
static inline uint32_t unwinder_root_share(const struct unwinder *unwinder)
{
    return unwinder->depth / 2;
}

/* The steps nearest the leaf have fixed slots. Later ones share a ring buffer. */
static inline struct step *unwinder_step(const struct unwinder *unwinder, uint32_t index)
{
    uint32_t ring = unwinder_root_share(unwinder) + 1, fixed = unwinder->depth + 1 - ring;
    return &unwinder->steps[index <= unwinder->depth ? index : fixed + (index - fixed) % ring];
}

static inline void memo_clear(struct unwinder *unwinder)
{
    unwinder->count = 0;
    unwinder->memo_last = unwinder->memo;
}

/* Not done before the first walk, so that a thread that is never walked touches fewer pages. */
static inline void memo_prepare(struct unwinder *unwinder)
{
    unwinder->memo->sp = UINTPTR_MAX;
    unwinder->memo->checks_end = (struct memo_check *)(unwinder->memo + unwinder->depth + 1);
}

static inline struct memo_cursor memo_begin(struct unwinder *unwinder)
{
    /* Relaxed: a program that unloads code must itself synchronise with the threads that run it. */
    uint32_t generation = atomic_load_explicit(&rule_cache_generation, memory_order_relaxed);
    if (UNLIKELY(unwinder->generation != generation)) {
        unwinder->generation = generation;
        memo_clear(unwinder);
    }
    return (struct memo_cursor){unwinder->memo_last, unwinder->memo->checks_end};
}

/* The number of frames from the root to the cursor. */
static inline uint32_t memo_count(const struct unwinder *unwinder, const struct memo_cursor *cursor)
{
    return (uint32_t)(cursor->frame - unwinder->memo);
}

/* Moves past the frames that are deeper than `sp`. */
static inline void memo_advance(struct memo_cursor *cursor, uintptr_t sp)
{
    while (cursor->frame->sp < sp)
        cursor->frame--;
}

/* Moves past the frames whose checks fail. The cursor must be in the live stack. */
static inline void memo_verify(struct memo_cursor *cursor)
{
    const struct memo_check *check = cursor->verified, *end = cursor->frame->checks_end;
#pragma GCC unroll 8
    for (; check < end; check++)
        if (UNLIKELY(*check->address != check->value))
            break;
    cursor->verified = check;
    while (UNLIKELY(cursor->frame->checks_end > check))
        cursor->frame--;
}

/* Whether this frame is in the memo with unchanged callers. If so, the cursor points to it. */
static inline bool memo_joins(struct memo_cursor *cursor, uintptr_t pc, uintptr_t sp, uintptr_t fp,
                              uint32_t flags)
{
    memo_advance(cursor, sp);
    const struct memo_frame *frame = cursor->frame;
    if (frame->pc != pc || frame->sp != sp || (frame->flags ^ flags) & STEP_AFTER_CALL ||
        (frame->flags & STEP_USES_FP && frame->fp != fp))
        return false;
    memo_verify(cursor);
    return cursor->frame == frame;
}

/* The number of frames in the last stack, if a walk from this caller would find the same; or 0. */
static ALWAYS_INLINE uint32_t unwinder_unchanged_count(struct unwinder *unwinder,
                                                       const struct caller *caller)
{
    struct memo_frame *last = unwinder->memo_last;
    if (last == unwinder->memo || last->sp != caller->sp)
        return 0;
    struct memo_cursor cursor = memo_begin(unwinder);
    bool is_same =
        memo_joins(&cursor, caller->pc, caller->sp, caller->frame_pointer, STEP_AFTER_CALL);
    return is_same && last == unwinder->memo + unwinder->count ? unwinder->count : 0;
}

static inline void step_set_return_slot(struct step *step, uintptr_t slot)
{
    if (ARCH_HAS_LINK_REGISTER)
        *step->return_slot = slot;
}

/* A saved return address may be signed, so it need not equal the caller's PC. */
static inline struct memo_check return_check(const struct memo_frame *caller,
                                             const struct step *step)
{
    if (!ARCH_HAS_LINK_REGISTER)
        return (struct memo_check){(const uintptr_t *)(caller->sp - ARCH_CALL_PUSH_BYTES),
                                   caller->pc};
    const uintptr_t *slot = (const uintptr_t *)*step->return_slot;
    return (struct memo_check){slot, *slot};
}

/* Adds a step below a frame, which is not the sentinel. Returns the new frame. */
static inline struct memo_frame *memo_extend(struct memo_frame *caller, const struct step *step)
{
    struct memo_check *check = caller->checks_end;
    uint32_t flags = step->flags | (caller->flags & STEP_RECOVERED);
    *check++ = return_check(caller, step);
    if (UNLIKELY(step->cfa_slot))
        *check++ = (struct memo_check){(const uintptr_t *)step->cfa_slot, caller->sp};
    if (caller->flags & STEP_USES_FP) {
        if (step->fp_slot)
            *check++ = (struct memo_check){(const uintptr_t *)step->fp_slot, caller->fp};
        else
            flags |= STEP_USES_FP;
    }
    caller[1] = (struct memo_frame){step->pc, step->sp, step->fp, check, flags};
    return caller + 1;
}

/* The address that a stack shows for a step. */
static inline uintptr_t step_frame(const struct step *step)
{
    return step->pc - (step->flags & STEP_AFTER_CALL);
}

/* Makes the stack of the first `kept` frames of the memo and the steps, which fit in the depth. */
void memo_finish(struct unwinder *unwinder, uint32_t kept, uint32_t steps,
                 struct unwind_stack *stack);

/* The same for a stack that is too deep. `adjacent` says that the steps reach the kept frames. */
void memo_finish_deep(struct unwinder *unwinder, uint32_t kept, uint32_t steps, bool adjacent,
                      struct unwind_stack *stack);

/* Makes a truncated stack of the steps alone, which fit in the depth. */
void memo_finish_truncated(struct unwinder *unwinder, uint32_t steps, struct unwind_stack *stack);

#endif
