/*
 * Walks a thread's Python frames. One call of the evaluator runs one frame, or from 3.11 a group of
 * them. The group's outermost frame gets an anchor in that call's part of the C stack.
 */
#include "preload/languages/python/python.h"

enum {
    /* A bound for the lists that a damaged or changing interpreter could make circular. */
    MAX_STEPS = 1 << 20,
    MAX_THREAD_STATES = 1 << 14,
    /* From 3.14, a frame's reference to its code object has these tag bits. */
    REFERENCE_TAGS = 3,
    /* The outer frames of a deep stack have left the cache since the last walk. */
    PREFETCH_BYTES = 1024,
};

struct walk {
    struct script_walk *out;
    struct memory_reader reader;
    uint32_t steps;
    uintptr_t last_code; /* a recursive function is looked up once */
    uint32_t last_id;
    struct address_range readable; /* a frame that starts here can be read in place */
    bool is_pinned;                /* by python_pin_frames() */
};

/* The fields of a frame. Each is 0 if it cannot be read. */
struct frame {
    uintptr_t previous, code;
    uint64_t position;
    uint8_t owner;
};

static const struct python_offsets *const offsets = &python.layout.offsets;

static ALWAYS_INLINE bool is_pinned(const struct walk *walk, uintptr_t address)
{
    return walk->is_pinned &&
           (python_is_in_known_page(address) || address_range_holds(python.runtime, address));
}

static ALWAYS_INLINE uintptr_t field(struct walk *walk, uintptr_t object, size_t offset)
{
    uintptr_t address = object + offset;
    if (!object)
        return 0;
    return is_pinned(walk, address) ? python_read_in_place(address)
                                    : python_read(&walk->reader, address);
}

static NOINLINE struct frame read_frame_checked(struct walk *walk, uintptr_t address)
{
    struct frame frame = {
        .previous = field(walk, address, offsets->frame_previous),
        .code = field(walk, address, offsets->frame_code),
        .position = field(walk, address, offsets->frame_position),
        .owner = field(walk, address, offsets->frame_owner),
    };
    uintptr_t page = (address + offsets->frame_code) & -(uintptr_t)MIN_PAGE_BYTES;
    if (frame.code && (walk->reader.pages_stay_mapped || is_pinned(walk, page)) &&
        python.frame_bytes < MIN_PAGE_BYTES)
        walk->readable = (struct address_range){page, page + MIN_PAGE_BYTES - python.frame_bytes};
    return frame;
}

static ALWAYS_INLINE uint64_t word_at(uintptr_t address)
{
    uint64_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof(word));
    return word;
}

/* From 3.11 a frame mostly lies next to its caller's, in a page that has just been read. */
static ALWAYS_INLINE struct frame read_frame(struct walk *walk, uintptr_t address)
{
    if (UNLIKELY(!address_range_holds(walk->readable, address)))
        return read_frame_checked(walk, address);
    __builtin_prefetch((const void *)(address - PREFETCH_BYTES));
    return (struct frame){
        .previous = word_at(address + offsets->frame_previous),
        .code = word_at(address + offsets->frame_code),
        .position = word_at(address + offsets->frame_position),
        .owner = word_at(address + offsets->frame_owner),
    };
}

/* The index of the frame's current instruction, in units of two bytes. */
static ALWAYS_INLINE uint64_t position_of(uint64_t value, uintptr_t code)
{
    int64_t position = python.layout.minor == 9 ? (int32_t)value / 2
                       : python.layout.minor == 10
                           ? (int32_t)value
                           : (int64_t)(value - code - python.code_instructions) / 2;
    return MAX(position, 0);
}

/* Returns false if the walk must end. A frame that runs no function is left out. */
static ALWAYS_INLINE bool add_frame(struct walk *walk, struct frame frame, uintptr_t anchor)
{
    if (++walk->steps > MAX_STEPS)
        return false;
    uintptr_t code = frame.code & ~(uintptr_t)REFERENCE_TAGS;
    if (UNLIKELY(code != walk->last_code)) {
        walk->last_code = code;
        walk->last_id = python_code_id(&walk->reader, &walk->out->self->writer, code);
    }
    if (!walk->last_id)
        return true;
    uintptr_t word = dump_script_frame(walk->last_id, position_of(frame.position, code));
    return script_walk_add(walk->out, (struct script_frame){word, anchor});
}

static ALWAYS_INLINE bool is_entry_frame(struct frame frame)
{
    return offsets->frame_owner && frame.owner >= FIRST_STACK_OWNER;
}

static bool is_evaluator(const struct walk *walk, uint32_t index)
{
    return address_range_holds(python.evaluator, walk->out->native->frames[index]);
}

/*
 * How many of the innermost frames have no call of the evaluator, as when that is in its cold part.
 * It is negative if the evaluator has yet to link its frame, and 0 if the native stack is cut.
 */
static int64_t count_unmatched(struct walk *walk, uintptr_t frame)
{
    const struct unwind_stack *native = walk->out->native;
    int64_t count = 0;
    for (uint32_t i = 0; i < native->count; i++) {
        if (native->frames[i] < DUMP_FRAME_FIRST_ADDRESS)
            return 0;
        count -= is_evaluator(walk, i);
    }
    for (; frame && count < (int64_t)native->count; count++)
        frame = field(walk, frame, offsets->frame_previous);
    return count;
}

/* 3.9 keeps nothing on the C stack, so frames are paired with the calls of the evaluator. */
static void walk_by_counting(struct walk *walk, uintptr_t state)
{
    uintptr_t frame = field(walk, state, offsets->thread_frame);
    int64_t unmatched = count_unmatched(walk, frame);
    uint32_t index = walk->out->native->count;
    for (; frame; frame = field(walk, frame, offsets->frame_previous)) {
        uintptr_t anchor = 0;
        for (; unmatched <= 0; unmatched++) {
            while (index && walk->out->native->frames[index - 1] >= DUMP_FRAME_FIRST_ADDRESS &&
                   !is_evaluator(walk, index - 1))
                index--;
            bool is_found = index && is_evaluator(walk, index - 1);
            anchor = is_found ? script_walk_native_sp(walk->out, --index) : 0;
        }
        unmatched--;
        /* Where native frames are missing, any address above the known ones will do. */
        if (!anchor && !unmatched && index < walk->out->native->count)
            anchor = script_walk_native_sp(walk->out, index);
        if (!add_frame(walk, read_frame(walk, frame), anchor ? anchor : ANCHOR_AT_CALLER))
            return;
    }
}

static uintptr_t leaf_sp(const struct script_walk *out)
{
    return out->native->count ? script_walk_native_sp(out, out->native->count - 1) : 0;
}

/* Whether an anchor is in another stack than the one that was unwound, as when a state is lent. */
static bool is_elsewhere(const struct script_walk *out, uintptr_t anchor)
{
    struct address_range stack = (out->blocked ? out->blocked : out->self)->stack;
    return !address_range_holds(stack, anchor) && address_range_holds(stack, leaf_sp(out));
}

/* In 3.10, each frame has a _PyCFrame. */
static void walk_in_pairs(struct walk *walk, uintptr_t state)
{
    uintptr_t cframe = field(walk, state, offsets->thread_cframe);
    if (is_elsewhere(walk->out, cframe))
        return;
    for (uintptr_t frame = field(walk, state, offsets->thread_frame); frame;
         frame = field(walk, frame, offsets->frame_previous)) {
        uintptr_t outer = field(walk, cframe, offsets->cframe_previous);
        if (!add_frame(walk, read_frame(walk, frame), outer ? cframe : ANCHOR_AT_CALLER))
            return;
        cframe = outer;
    }
}

/*
 * In 3.11 and 3.12, each group has a _PyCFrame. The evaluator links that before it fills it in, so
 * a group that does not lead to the next one is stale, and is taken back.
 */
static void walk_by_cframes(struct walk *walk, uintptr_t state)
{
    struct script_walk *out = walk->out;
    uintptr_t cframe = field(walk, state, offsets->thread_cframe);
    if (is_elsewhere(walk->out, cframe))
        return;
    uintptr_t frame = field(walk, cframe, offsets->cframe_frame);
    while (cframe && ++walk->steps <= MAX_STEPS) {
        uintptr_t outer = field(walk, cframe, offsets->cframe_previous);
        uintptr_t end = field(walk, outer, offsets->cframe_frame);
        uint32_t count_before = out->count;
        for (struct frame fields; frame && frame != end; frame = fields.previous) {
            fields = read_frame(walk, frame);
            if (is_entry_frame(fields) ? ++walk->steps > MAX_STEPS
                                       : !add_frame(walk, fields, ANCHOR_AT_CALLER))
                return;
        }
        if (frame != end)
            out->count = count_before;
        if (out->count > count_before)
            script_walk_last(out)->anchor = cframe;
        cframe = outer;
        frame = end;
    }
}

/*
 * From 3.13, each group ends at an entry frame, which is a local variable of the evaluator. A group
 * that does not lead to one is stale, and is taken back.
 */
static void walk_by_entry_frames(struct walk *walk, uintptr_t state)
{
    struct script_walk *out = walk->out;
    uint32_t count_before = 0;
    uintptr_t frame = field(walk, state, offsets->thread_frame);
    for (struct frame fields; frame && ++walk->steps <= MAX_STEPS; frame = fields.previous) {
        fields = read_frame(walk, frame);
        if (!is_entry_frame(fields)) {
            if (!add_frame(walk, fields, ANCHOR_AT_CALLER))
                return;
        } else if (!count_before && is_elsewhere(out, frame)) {
            break;
        } else if (out->count > count_before) {
            script_walk_last(out)->anchor = frame;
            count_before = out->count;
        }
    }
    out->count = count_before;
}

static bool has_interpreter_frame(const struct unwind_stack *native)
{
    for (uint32_t i = 0; i < native->count; i++) {
        if (address_range_holds(python.module, native->frames[i]))
            return true;
    }
    return false;
}

static uintptr_t find_thread_state(struct walk *walk, const struct thread *thread)
{
    uintptr_t state = field(walk, python.main_interpreter(), offsets->interpreter_threads);
    for (int i = 0; state && i < MAX_THREAD_STATES; i++) {
        if (field(walk, state, offsets->thread_id) == thread->handle)
            return state;
        state = field(walk, state, offsets->thread_next);
    }
    return 0;
}

/* A thread that finalizes the interpreter frees the states of the others, so that is asked last. */
static bool holds_gil(struct walk *walk, uintptr_t state)
{
    if (python.gil_holder)
        return python.gil_holder() == state;
    uint32_t status = address_range_holds(python.runtime, state)
                          ? *(const uint32_t *)(state + offsets->thread_status)
                          : field(walk, state, offsets->thread_status);
    return status & THREAD_IS_ACTIVE && !python.is_finalizing();
}

/* Only code outside the interpreter can have lent the thread's state to another thread. */
static bool runs_interpreter_alone(const struct walk *walk)
{
    const struct unwind_stack *native = walk->out->native;
    for (uint32_t i = native->count;
         i-- && address_range_holds(python.module, native->frames[i]);) {
        if (is_evaluator(walk, i))
            return true;
    }
    return false;
}

/*
 * While this thread holds the GIL nobody frees its frames, so they are read in place, once their
 * page is known to be mapped. Otherwise the kernel copies those that cannot be pinned. A state that
 * was lent holds the GIL for its borrower, so the GIL alone proves nothing.
 */
static uintptr_t find_own_state(struct walk *walk)
{
    const struct script_walk *out = walk->out;
    uintptr_t state = python.own_thread_state();
    if (!state)
        return 0;
    walk->is_pinned = python_pin_frames();
    bool is_guarded = python_has_pins() ? walk->is_pinned : runs_interpreter_alone(walk);
    walk->reader.pages_stay_mapped = is_guarded && holds_gil(walk, state);
    uintptr_t sp = leaf_sp(out);
    if (!out->self->is_borrowed && address_range_holds(out->self->stack, sp)) {
        walk->reader.direct_low = sp;
        walk->reader.direct_high = out->self->stack.end & -8;
    }
    return state;
}

void python_walk(struct script_walk *out)
{
    struct walk walk;
    walk.out = out;
    walk.steps = walk.last_id = 0;
    walk.last_code = 0;
    walk.readable = (struct address_range){0};
    walk.is_pinned = false;
    memory_reader_init(&walk.reader);
    /* A library that runs on this stack cannot be unloaded, so its functions may be called. */
    if ((python.is_late || out->blocked) && !has_interpreter_frame(out->native))
        return;
    if (python.is_late && !python_is_still_loaded(&walk.reader))
        return;
    uintptr_t state = out->blocked ? find_thread_state(&walk, out->blocked) : find_own_state(&walk);
    if (!state)
        return;
    if (python.layout.minor == 9)
        walk_by_counting(&walk, state);
    else if (python.layout.minor == 10)
        walk_in_pairs(&walk, state);
    else if (python.layout.minor <= 12)
        walk_by_cframes(&walk, state);
    else
        walk_by_entry_frames(&walk, state);
    if (walk.is_pinned)
        python_unpin_frames();
}
