/* The stack that a signal interrupted, and the limit on the time spent walking such stacks. */
#include "preload/dump/modules.h"
#include "preload/dump/ring.h"
#include "preload/thread/backtrace.h"
#include "preload/thread/source.h"

enum {
    /* Slow walks may take 1/N of a thread's CPU time, after an initial allowance. */
    WALK_SHARE_DIVISOR = 5,
    ALLOWANCE_NS = 25000000,
    /* A faster walk stays within that share at the highest rate. */
    SLOW_WALK_NS = 20000,
    SHALLOW_STACK_BYTES = 64 << 10,
};

/*
 * Deep stacks and coroutines have a budget of their own. Otherwise the code that runs after a slow
 * walk would lose its samples to that walk's stack.
 */
bool interrupt_may_walk(struct thread *thread, struct interrupt *interrupt)
{
    bool is_shallow = thread->stack.end - arch_context_sp(interrupt->context) < SHALLOW_STACK_BYTES;
    interrupt->budget = is_shallow ? &thread->shallow_walks : &thread->deep_walks;
    return interrupt->is_walked || !interrupt->budget->is_slow ||
           clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ALLOWANCE_NS >= interrupt->budget->repaid_ns;
}

/* Under PROFINJ_KEEP, the frames of an older generation may have expired. */
uint32_t interrupt_likely_stack(const struct interrupt *interrupt)
{
    const struct walk_budget *budget = interrupt->budget;
    return ring_is_on() && budget->generation != stack_cache.generation ? 0 : budget->stack;
}

static void walk(struct thread *thread, struct interrupt *interrupt)
{
    struct unwind_registers registers;
    arch_registers_of_context(interrupt->context, &registers);
    /* A sample at a breakpoint gets no stack, so that the trap is not charged to the function. */
    bool is_trap = sources_have_breakpoint(registers.value[UNWIND_PC]);
    interrupt->stack = is_trap ? 0 : stack_of_registers(thread, &registers, &interrupt->flags);
    if (is_trap || modules_is_own_code(registers.value[UNWIND_PC]))
        interrupt->flags |= DUMP_SAMPLE_PROFILER;
    interrupt->is_walked = true;
}

/* The CPU clock costs a system call, so it is read only after the wall clock showed a slow walk. */
static void walk_on_budget(struct thread *thread, struct interrupt *interrupt)
{
    struct walk_budget *budget = interrupt->budget;
    uint64_t start_cpu_ns = budget->is_slow ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    uint64_t start_ns = clock_monotonic_ns();
    uint32_t generation = stack_cache.generation;
    walk(thread, interrupt);
    if (!(interrupt->flags & DUMP_SAMPLE_PROFILER)) {
        budget->stack = interrupt->stack;
        budget->generation = generation;
    }
    budget->is_slow = clock_monotonic_ns() - start_ns > SLOW_WALK_NS;
    if (start_cpu_ns && budget->is_slow) {
        interrupt->slow_walk_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
        budget->repaid_ns =
            MAX(budget->repaid_ns, start_cpu_ns) + interrupt->slow_walk_ns * WALK_SHARE_DIVISOR;
    }
}

uint32_t interrupt_stack(struct thread *thread, struct interrupt *interrupt)
{
    if (!interrupt->is_walked)
        (interrupt->budget ? walk_on_budget : walk)(thread, interrupt);
    return interrupt->stack;
}
