#include "preload/dump/format.h"
#include "preload/unwind/unwinder.h"

static inline void begin_stack(const struct unwinder *unwinder, uint32_t kept,
                               struct unwind_stack *stack)
{
    *stack = (struct unwind_stack){
        .frames = unwinder->frames,
        .count = kept,
        .unchanged = kept,
        .recovered = kept && unwinder->memo[kept - 1].flags & STEP_GUESSED,
    };
}

static inline void add_frame(struct unwinder *unwinder, uintptr_t frame, struct unwind_stack *stack)
{
    uint32_t index = stack->count++;
    stack->unchanged +=
        stack->unchanged == index && index < unwinder->count && unwinder->frames[index] == frame;
    unwinder->frames[index] = frame;
}

static inline void add_step(struct unwinder *unwinder, const struct step *step,
                            struct unwind_stack *stack)
{
    add_frame(unwinder, step->pc - (step->flags & STEP_AFTER_CALL), stack);
    stack->recovered |= (step->flags & STEP_GUESSED) != 0;
}

/* Makes `step` the memo's frame at `index`, below those that are there. */
static inline void remember(struct unwinder *unwinder, uint32_t index, const struct step *step)
{
    struct memo_frame *frame = &unwinder->memo[index];
    struct memo_check *check = unwinder->checks;
    uint32_t flags = step->flags;
    if (index) {
        const struct memo_frame *caller = frame - 1;
        check += caller->check_count;
        *check++ = (struct memo_check){(const uintptr_t *)caller->sp - 1, caller->pc};
        if (step->cfa_slot)
            *check++ = (struct memo_check){(const uintptr_t *)step->cfa_slot, caller->sp};
        if (caller->flags & STEP_USES_BP) {
            if (step->bp_slot)
                *check++ = (struct memo_check){(const uintptr_t *)step->bp_slot, caller->bp};
            else
                flags |= STEP_USES_BP;
        }
        flags |= caller->flags & STEP_GUESSED;
    }
    *frame = (struct memo_frame){step->pc, step->sp, step->bp, (uint32_t)(check - unwinder->checks),
                                 flags};
}

static inline void add_remembered_step(struct unwinder *unwinder, const struct step *step,
                                       uint32_t *joinable, struct unwind_stack *stack)
{
    if (*joinable == stack->count && !(step->flags & STEP_OPAQUE))
        remember(unwinder, (*joinable)++, step);
    add_step(unwinder, step, stack);
}

void memo_finish(struct unwinder *unwinder, uint32_t kept, uint32_t steps,
                 struct unwind_stack *stack)
{
    struct unwind_stack result;
    begin_stack(unwinder, kept, &result);
    while (steps--)
        add_remembered_step(unwinder, &unwinder->steps[steps], &kept, &result);
    unwinder->joinable = kept;
    unwinder->count = result.count;
    *stack = result;
}

static void add_leaf_end(struct unwinder *unwinder, enum dump_frame marker, uint32_t steps,
                         struct unwind_stack *stack)
{
    add_frame(unwinder, marker, stack);
    while (steps--)
        add_step(unwinder, &unwinder->steps[steps], stack);
    unwinder->count = stack->count;
}

void memo_finish_deep(struct unwinder *unwinder, uint32_t kept, uint32_t steps, bool adjacent,
                      struct unwind_stack *stack)
{
    uint32_t root_share = unwinder_root_share(unwinder);
    unwinder->joinable = kept < root_share ? kept : root_share;
    begin_stack(unwinder, unwinder->joinable, stack);
    while (adjacent && stack->count < root_share)
        add_remembered_step(unwinder, unwinder_step(unwinder, --steps), &unwinder->joinable, stack);
    add_leaf_end(unwinder, DUMP_FRAME_SKIPPED, unwinder->depth - root_share, stack);
}

void memo_finish_truncated(struct unwinder *unwinder, uint32_t steps, struct unwind_stack *stack)
{
    unwinder->joinable = 0;
    begin_stack(unwinder, 0, stack);
    add_leaf_end(unwinder, DUMP_FRAME_TRUNCATED, steps, stack);
    stack->recovered = false;
}
