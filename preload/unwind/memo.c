#include "preload/common/format.h"
#include "preload/unwind/unwinder.h"

static void begin_stack(struct unwinder *unwinder, uint32_t kept, struct unwind_stack *stack)
{
    unwinder->memo_last = unwinder->memo + kept;
    *stack = (struct unwind_stack){
        .frames = unwinder->frames,
        .count = kept,
        .unchanged = kept,
        .recovered = unwinder->memo_last->flags & STEP_RECOVERED,
    };
}

static void add_frame(struct unwinder *unwinder, uintptr_t frame, struct unwind_stack *stack)
{
    uint32_t index = stack->count++;
    stack->unchanged +=
        stack->unchanged == index && index < unwinder->count && unwinder->frames[index] == frame;
    unwinder->frames[index] = frame;
}

static void add_step(struct unwinder *unwinder, const struct step *step, struct unwind_stack *stack)
{
    add_frame(unwinder, step_frame(step), stack);
    stack->recovered |= (step->flags & STEP_RECOVERED) != 0;
}

/* The memo ends at the first step that it could not check. */
static void add_step_to_memo(struct unwinder *unwinder, const struct step *step,
                             struct unwind_stack *stack)
{
    struct memo_frame *last = unwinder->memo_last;
    if (last == unwinder->memo + stack->count && !(step->flags & STEP_UNVERIFIABLE)) {
        if (stack->count)
            memo_extend(last, step);
        else
            last[1] = (struct memo_frame){step->pc, step->sp, 0, last->checks_end, step->flags};
        unwinder->memo_last++;
    }
    add_step(unwinder, step, stack);
}

void memo_finish(struct unwinder *unwinder, uint32_t kept, uint32_t steps,
                 struct unwind_stack *stack)
{
    begin_stack(unwinder, kept, stack);
    while (steps--)
        add_step_to_memo(unwinder, &unwinder->steps[steps], stack);
    unwinder->count = stack->count;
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
    begin_stack(unwinder, MIN(kept, root_share), stack);
    while (adjacent && stack->count < root_share)
        add_step_to_memo(unwinder, unwinder_step(unwinder, --steps), stack);
    add_leaf_end(unwinder, DUMP_FRAME_SKIPPED, unwinder->depth - root_share, stack);
}

void memo_finish_truncated(struct unwinder *unwinder, uint32_t steps, struct unwind_stack *stack)
{
    begin_stack(unwinder, 0, stack);
    add_leaf_end(unwinder, DUMP_FRAME_TRUNCATED, steps, stack);
    stack->recovered = false;
}

uintptr_t unwinder_frame_sp(const struct unwinder *unwinder, uint32_t index)
{
    if (unwinder->memo + index < unwinder->memo_last)
        return unwinder->memo[index + 1].sp;
    /* The rest are steps. Those next to the root of a stack that is too deep have no fixed slot. */
    uint32_t step = unwinder->count - 1 - index, root_share = unwinder_root_share(unwinder);
    bool is_before_gap = index < root_share && unwinder->count > root_share &&
                         unwinder->frames[root_share] == DUMP_FRAME_SKIPPED;
    return is_before_gap || unwinder->frames[index] < DUMP_FRAME_FIRST_ADDRESS
               ? 0
               : unwinder->steps[step].sp;
}
