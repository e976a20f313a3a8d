#include "preload/thread/script_stack.h"

enum {
    /* A walk gives up on reaching the root after this many times the frames that it keeps. */
    MAX_WALK_FACTOR = 8,
    /* Two markers in the native stack, and one among the script frames. */
    MAX_MARKERS = 3,
};

/* A thread's buffers, mapped at its first walk. */
struct script_stack {
    struct script_frame *frames; /* leaf first; see frame_at() */
    uint32_t count;
    uintptr_t merged[]; /* the last stack, root first */
};

const struct interpreter *_Atomic interpreter_current;

/* The half of the frames next to the leaf have fixed slots. Later ones share a ring buffer. */
static struct script_frame *frame_at(const struct script_walk *walk, uint32_t index)
{
    uint32_t ring = walk->capacity / 2, fixed = walk->capacity - ring;
    return &walk->frames[index < walk->capacity ? index : fixed + (index - fixed) % ring];
}

static bool is_exhausted(const struct script_walk *walk)
{
    return walk->count == walk->capacity * MAX_WALK_FACTOR;
}

bool script_walk_add_to_ring(struct script_walk *walk, struct script_frame frame)
{
    if (is_exhausted(walk))
        return false;
    *frame_at(walk, walk->count++) = frame;
    return true;
}

struct script_frame *script_walk_last(struct script_walk *walk)
{
    return frame_at(walk, walk->count - 1);
}

uintptr_t script_walk_native_sp(const struct script_walk *walk, uint32_t index)
{
    return unwinder_frame_sp(walk->self->unwinder, index);
}

/* The thread's memo gets room for the ids of the longer stacks. */
static bool prepare(struct thread *self)
{
    if (self->script_stack)
        return true;
    size_t depth = process.settings.depth, most = 2 * depth + MAX_MARKERS;
    struct script_stack *buffers =
        memory_map(sizeof(*buffers) + most * (sizeof(uintptr_t) + sizeof(uint32_t)) +
                   depth * sizeof(struct script_frame));
    if (!buffers)
        return false;
    buffers->frames = (struct script_frame *)(buffers->merged + most);
    self->memo.ids = (uint32_t *)(buffers->frames + depth);
    self->memo.count = 0;
    self->script_stack = buffers;
    return true;
}

struct merge {
    const struct script_walk *walk;
    uintptr_t *merged;
    uint32_t last_count; /* of the stack that `merged` held before */
    struct unwind_stack result;
    uint32_t next_native;
};

static ALWAYS_INLINE void add_word(struct merge *merge, uintptr_t word)
{
    uint32_t index = merge->result.count++;
    if (merge->result.unchanged == index && index < merge->last_count &&
        merge->merged[index] == word)
        merge->result.unchanged = index + 1;
    else
        merge->merged[index] = word;
}

/* Adds the callers of the native frame that holds `anchor`. One of unknown place counts as such. */
static ALWAYS_INLINE void add_native_frames(struct merge *merge, uintptr_t anchor)
{
    const struct unwind_stack *native = merge->walk->native;
    while (anchor != ANCHOR_AT_CALLER && merge->next_native < native->count) {
        uintptr_t sp = script_walk_native_sp(merge->walk, merge->next_native);
        if (sp && sp <= anchor)
            return;
        add_word(merge, native->frames[merge->next_native++]);
    }
}

/* Adds the script frames with indexes from `end` - 1 down to `first`. */
static ALWAYS_INLINE void add_script_frames(struct merge *merge, uint32_t first, uint32_t end)
{
    while (end-- > first) {
        const struct script_frame *frame = frame_at(merge->walk, end);
        add_native_frames(merge, frame->anchor);
        add_word(merge, frame->word);
    }
}

/* It takes a copy, so that the caller's can stay in registers. */
static NOINLINE struct merge add_named_frames(struct merge merge)
{
    const struct script_walk *walk = merge.walk;
    struct memory_reader reader;
    memory_reader_init(&reader);
    while (merge.next_native < walk->native->count)
        add_word(&merge,
                 interpreter_current->name_frame(&reader, &walk->self->writer,
                                                 walk->native->frames[merge.next_native++]));
    return merge;
}

void script_stack_merge(struct thread *self, const struct thread *blocked,
                        struct unwind_stack *stack)
{
    if (!prepare(self))
        return;
    /* The merged stack must stay within the format's limit. */
    uint32_t room = SATURATING_SUB((uint32_t)DUMP_MAX_DEPTH, stack->count);
    struct script_walk walk = {self, blocked, stack, self->script_stack->frames,
                               .capacity = MIN(process.settings.depth, room)};
    if (walk.capacity >= 2 && interpreter_current->walk)
        interpreter_current->walk(&walk);

    struct merge merge = {&walk, self->script_stack->merged, self->script_stack->count,
                          .result = {self->script_stack->merged, .recovered = stack->recovered}};
    /* The native root comes first, even if no script frame has an anchor. */
    if (stack->count)
        add_word(&merge, stack->frames[merge.next_native++]);
    uint32_t leaf_end = walk.count;
    if (walk.count > walk.capacity) {
        uint32_t ring = walk.capacity / 2;
        if (!is_exhausted(&walk))
            add_script_frames(&merge, walk.count - ring, walk.count);
        add_word(&merge, DUMP_FRAME_SCRIPT_SKIPPED);
        leaf_end = walk.capacity - ring;
    }
    add_script_frames(&merge, 0, leaf_end);
    if (interpreter_current->name_frame)
        merge = add_named_frames(merge);
    add_native_frames(&merge, 0);
    self->script_stack->count = merge.result.count;
    *stack = merge.result;
}
