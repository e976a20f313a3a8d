/* The general walk: all registers, any stack, and rules that are not yet known. */
#include "preload/common/format.h"
#include "preload/sys/memory.h"
#include "preload/unwind/caller.h"

enum {
    /* The most steps that may fail to raise the stack pointer, as a move to another stack does. */
    MAX_STACK_SWITCHES = 16,
    MAX_FRAMES = 1 << 21,
    /* On average, a walk may pass this many frames beyond the depth in search of the root. */
    DEEP_ALLOWANCE = 512,
    MAX_EXCESS_FRAMES = 1 << 22,
};

enum outcome {
    WALK_BROKEN,
    WALK_WHOLE,   /* it reached a root, or the memo's cursor */
    WALK_SKIPPED, /* the memo's cursor is further up the stack */
};

struct walk {
    struct unwinder *unwinder;
    struct memory_reader reader;
    struct memo_cursor cursor;
    uint32_t count;   /* of steps */
    uint32_t trusted; /* the steps up to the first that was not found by tables */
    uint32_t switches;
};

static void enter_stack(struct walk *walk, uintptr_t sp)
{
    const struct unwinder *unwinder = walk->unwinder;
    walk->reader.frame = sp;
    if (walk->reader.direct_high || !unwinder_owns(unwinder, sp))
        return;
    walk->reader.direct_low = page_round_down(sp);
    walk->reader.direct_high = unwinder->stack_high;
}

static struct step describe(const struct walk *walk, const struct frame *frame)
{
    const struct unwind_registers *registers = &frame->registers;
    struct step step = {.pc = registers->value[UNWIND_PC], .sp = registers->value[UNWIND_SP]};
    if (register_is_known(registers, UNWIND_FP))
        step.fp = registers->value[UNWIND_FP];
    if (registers->after_call && !(frame->rule.flags & RULE_NOT_CALLED))
        step.flags |= STEP_AFTER_CALL;
    if (!unwinder_owns(walk->unwinder, step.sp) || step.sp % 8)
        step.flags |= STEP_UNVERIFIABLE;
    return step;
}

static bool joins(struct walk *walk, const struct step *step)
{
    const struct unwinder *unwinder = walk->unwinder;
    memo_advance(&walk->cursor, step->sp);
    /* If the stack is too deep, the frames kept next to the leaf must all be steps. */
    bool fits = memo_count(unwinder, &walk->cursor) + walk->count <= unwinder->depth ||
                walk->count >= unwinder->depth - unwinder_root_share(unwinder);
    return fits && memo_joins(&walk->cursor, step->pc, step->sp, step->fp, step->flags);
}

/*
 * Whether to continue through a stack that is deeper than the depth. Once recent walks have used up
 * the allowance, the frames next to the root come from the memo, as far as its checks hold.
 */
static bool may_go_deep(struct walk *walk, uintptr_t sp)
{
    const struct unwinder *unwinder = walk->unwinder;
    memo_advance(&walk->cursor, unwinder_owns(unwinder, sp) ? sp : UINTPTR_MAX);
    memo_verify(&walk->cursor);
    bool root_end_known = memo_count(unwinder, &walk->cursor) >= unwinder_root_share(unwinder);
    return unwinder->excess_frames <= (root_end_known ? 0 : MAX_EXCESS_FRAMES);
}

/* Walks from `leaf`, whose caller is found by `*leaf_method` or a later method. */
static enum outcome follow(struct walk *walk, const struct frame *leaf,
                           enum caller_method *leaf_method)
{
    struct unwinder *unwinder = walk->unwinder;
    struct frame frames[2];
    walk->cursor = memo_begin(unwinder);
    walk->count = walk->switches = 0;
    walk->trusted = UINT32_MAX;
    for (const struct frame *frame = leaf;;) {
        struct step step = describe(walk, frame);
        enter_stack(walk, step.sp);
        if (!(step.flags & STEP_UNVERIFIABLE) && joins(walk, &step))
            return WALK_WHOLE;
        if (walk->count == MAX_FRAMES ||
            (walk->count == unwinder->depth && !may_go_deep(walk, step.sp)))
            return memo_count(unwinder, &walk->cursor) ? WALK_SKIPPED : WALK_BROKEN;

        struct step *kept = unwinder_step(unwinder, walk->count++);
        *kept = step;
        if (frame->rule.kind == RULE_ROOT) {
            walk->cursor.frame = unwinder->memo;
            return WALK_WHOLE;
        }
        struct frame *caller = &frames[walk->count % 2];
        enum caller_method method = CALLER_BY_TABLES;
        if (!caller_find(&walk->reader, frame, frame == leaf ? leaf_method : &method, kept, caller))
            return WALK_BROKEN;
        if (kept->flags & STEP_RECOVERED && walk->trusted > walk->count)
            walk->trusted = walk->count;
        if (caller->registers.value[UNWIND_SP] <= step.sp) {
            kept->flags |= STEP_UNVERIFIABLE;
            if (++walk->switches > MAX_STACK_SWITCHES)
                return WALK_BROKEN;
        }
        frame = caller;
    }
}

/* A wrong table may lead to a stale return address, and the chain break only further on. */
static enum outcome retry_leaf_by_analysis(struct walk *walk, const struct frame *leaf)
{
    enum caller_method method = CALLER_BY_ANALYSIS;
    if (walk->count > walk->unwinder->depth || !caller_is_disputed(&walk->reader, leaf))
        return WALK_BROKEN;
    return follow(walk, leaf, &method);
}

static void finish(struct walk *walk, enum outcome outcome, struct unwind_stack *stack)
{
    struct unwinder *unwinder = walk->unwinder;
    uint32_t kept = memo_count(unwinder, &walk->cursor);
    uint32_t leaf_share = unwinder->depth - unwinder_root_share(unwinder);
    if (outcome == WALK_BROKEN) {
        /* A recovered frame is kept only if the rest of the stack unwinds. */
        uint32_t count = walk->count > unwinder->depth ? leaf_share : walk->count;
        memo_finish_truncated(unwinder, count < walk->trusted ? count : walk->trusted, stack);
    } else if (outcome == WALK_WHOLE && kept + walk->count <= unwinder->depth) {
        memo_finish(unwinder, kept, walk->count, stack);
    } else {
        memo_finish_deep(unwinder, kept, walk->count, outcome == WALK_WHOLE, stack);
    }
}

static void update_excess_frames(struct unwinder *unwinder, uint32_t walked)
{
    uint32_t excess_frames =
        unwinder->excess_frames + (walked > unwinder->depth ? walked - unwinder->depth : 0);
    unwinder->excess_frames = excess_frames > DEEP_ALLOWANCE ? excess_frames - DEEP_ALLOWANCE : 0;
}

void unwinder_walk(struct unwinder *unwinder, const struct unwind_registers *registers,
                   struct unwind_stack *stack)
{
    struct walk walk;
    walk.unwinder = unwinder;
    uint8_t stack_copy[READER_STACK_SIZE];
    memory_reader_init(&walk.reader);
    walk.reader.stack = stack_copy;
    memo_prepare(unwinder);
    if (registers->value[UNWIND_PC] <= DUMP_FRAME_FIRST_ADDRESS) {
        memo_finish_truncated(unwinder, 0, stack);
        return;
    }

    if (unwinder_owns(unwinder, registers->value[UNWIND_SP]))
        walk.reader.running_pc = registers->value[UNWIND_PC];
    struct frame leaf = {.registers = *registers};
    frame_identify(&walk.reader, &leaf);

    enum caller_method method = CALLER_BY_TABLES;
    enum outcome outcome = follow(&walk, &leaf, &method);
    if (outcome == WALK_BROKEN && method == CALLER_BY_TABLES)
        outcome = retry_leaf_by_analysis(&walk, &leaf);
    update_excess_frames(unwinder, walk.count);
    finish(&walk, outcome, stack);
}
