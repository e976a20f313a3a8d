/* Times a warm walk of 30 frames that differ in the last 3, against libunwind's unw_backtrace. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "tests/unit/unwind/fixture.h"

enum {
    FRAMES = 30,
    DEPTH = 1024,
    WALKS = 20000,
    ROUNDS = 25,
};

static struct unwinder *unwinder;
static struct unwind_stack stack;
static void *peer_frames[DEPTH];
static int peer_count;

static NOINLINE void walk_nothing(void)
{
    KEEP(0);
}

/* Walks from its caller, as an allocator hook does. */
static NOINLINE void walk_profinj(void)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    struct unwind_registers registers;
    registers.value[UNWIND_FP] = frame[0];
    registers.value[UNWIND_PC] = frame[1];
    registers.value[UNWIND_SP] = (uintptr_t)(frame + 2);
    registers.known = 1 << UNWIND_FP | 1 << UNWIND_PC | 1 << UNWIND_SP;
    registers.after_call = true;
    walk_as_hook(unwinder, &registers, &stack);
}

/* The tail call makes it, too, walk from its caller. */
static NOINLINE void walk_peer(void)
{
    unw_backtrace(peer_frames, DEPTH);
}

static NOINLINE void count_peer_frames(void)
{
    peer_count = unw_backtrace(peer_frames, DEPTH) - 1;
}

static void (*walker)(void);

#define LINK(name, next)            \
    static NOINLINE void name(void) \
    {                               \
        next();                     \
        KEEP(__COUNTER__);          \
    }

LINK(left_3, walker)
LINK(left_2, left_3)
LINK(left_1, left_2)
LINK(right_3, walker)
LINK(right_2, right_3)
LINK(right_1, right_2)

static NOINLINE double time_walks(int levels, int walks)
{
    if (levels) {
        double ns = time_walks(levels - 1, walks);
        KEEP(levels);
        return ns;
    }
    static void (*const volatile branches[])(void) = {left_1, right_1};
    int64_t start = thread_cpu_ns();
    for (int i = 0; i < walks; i++)
        branches[i % 2]();
    return (double)(thread_cpu_ns() - start) / walks;
}

static NOINLINE double measure(void (*function)(void), int levels, int walks)
{
    walker = function;
    double ns = time_walks(levels, walks);
    KEEP(0);
    return ns;
}

int main(void)
{
    CHECK(unwind_start());
    unwinder = unwinder_for_thread(DEPTH);
    measure(walk_profinj, 0, 1);
    int levels = FRAMES - (int)stack.count;

    void (*const walkers[])(void) = {walk_nothing, walk_profinj, walk_peer, count_peer_frames};
    double best[] = {1e9, 1e9, 1e9, 1e9};
    for (int round = 0; round < ROUNDS * 4; round++) {
        double ns = measure(walkers[round % 4], levels, WALKS);
        if (ns < best[round % 4])
            best[round % 4] = ns;
    }
    CHECK(stack.count == FRAMES && stack.unchanged == FRAMES - 3 && peer_count == FRAMES);
    for (int i = 0; i < FRAMES; i++)
        CHECK(stack.frames[i] + 1 == (uintptr_t)peer_frames[FRAMES - i]);
    printf("profinj_ns %.1f\nunw_backtrace_ns %.1f\n", best[1] - best[0], best[2] - best[0]);
    return 0;
}
