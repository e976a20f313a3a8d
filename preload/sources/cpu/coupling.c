#include "preload/sources/cpu/coupling.h"

#include <sys/resource.h>

#include "preload/sys/descriptors.h"
#include "preload/sys/text.h"
#include "preload/unwind/rules/code.h"

enum {
    /* The kernel visits each thread to sum their switches, so more than this count as coupled. */
    MAX_EXAMINED_THREADS = 64,
    SAME_LOOP_BYTES = 64,
    /* A spin loop changes no more registers than this: a count, and what it loads. */
    MAX_SPIN_REGISTERS = 4,
    /* The CPU time between two ticks is exact to this fraction of a tick. */
    TICK_JITTER_DIVISOR = 8,
};

struct coupling_signs coupling_signs;

static bool has_called(struct coupling *coupling)
{
    uint32_t before = coupling->calls;
    coupling_signs.has_counted_call = false;
    coupling->calls = coupling_signs.calls;
    return coupling->calls != before;
}

/* Returns more than MAX_EXAMINED_THREADS if the process has ever had that many at once. */
static unsigned count_threads(void)
{
    unsigned live = 0, visited = 0;
    for (const struct thread *thread = thread_first(); thread; thread = thread->next) {
        if (++visited > MAX_EXAMINED_THREADS)
            return visited;
        live += thread->is_live;
    }
    return live;
}

/* Any thread counts: one that waits for input may hand it to one that never blocks. */
static bool has_blocked(struct coupling *coupling, uint64_t switches, bool has_peers)
{
    if (has_peers) {
        struct rusage usage = {0};
        SYSCALL(SYS_getrusage, RUSAGE_SELF, &usage);
        switches = usage.ru_nvcsw;
    }
    uint64_t before = coupling->voluntary_switches;
    coupling->voluntary_switches = switches;
    return switches != before;
}

/*
 * A thread that ran for longer than its ticks account for lost a turn between two of them. Any
 * wake-up on its core can cause that, but only one of its own, as by a write to a pipe, matters.
 */
static bool may_have_woken_rival(struct coupling *coupling, const struct interrupt *tick,
                                 uint64_t ran_ns)
{
    uint64_t tick_ns = clock_origin.kernel_tick_ns;
    if (ran_ns <= MAX(tick->ticked_ns, tick_ns) + tick_ns / TICK_JITTER_DIVISOR)
        return false;
    char text[160];
    if (!descriptors_read_task_file(thread_current->tid, "io", text, sizeof(text)))
        return true;
    uint64_t before = coupling->writes;
    coupling->writes = text_number_after(text, "syscw:");
    return coupling->writes != before;
}

/* A call that polls and finds nothing returns 0 or an error. */
static bool may_poll(const ucontext_t *context)
{
    struct memory_reader reader;
    struct code_window code;
    struct finished_syscall call;
    memory_reader_init(&reader);
    code_read(&reader, arch_context_pc(context), &code);
    return !arch_finished_syscall(context, &code, &call) || call.result <= 0;
}

static struct recent_tick describe(const ucontext_t *context)
{
    struct unwind_registers registers;
    arch_registers_of_context(context, &registers);
    struct recent_tick tick = {.pc = (uint32_t)registers.value[UNWIND_PC]};
    for (size_t i = 0; i < COUNT_OF(tick.register_hashes); i++)
        tick.register_hashes[i] = registers.value[i] * HASH_MULTIPLIER >> 56;
    return tick;
}

static bool are_in_same_loop(const struct recent_tick *a, const struct recent_tick *b)
{
    return a->register_hashes[UNWIND_SP] == b->register_hashes[UNWIND_SP] &&
           a->pc - b->pc + SAME_LOOP_BYTES <= 2 * SAME_LOOP_BYTES;
}

static unsigned count_changed_registers(const struct recent_tick *a, const struct recent_tick *b)
{
    unsigned count = 0;
    for (size_t i = 0; i < COUNT_OF(a->register_hashes); i++)
        count += a->register_hashes[i] != b->register_hashes[i];
    return count;
}

static bool is_in_spin_code(uintptr_t pc)
{
    struct memory_reader reader;
    uint8_t code[2 * ARCH_SPIN_LOOP_BYTES];
    memory_reader_init(&reader);
    size_t size = memory_reader_copy(&reader, pc - ARCH_SPIN_LOOP_BYTES, sizeof(code), code);
    return size < sizeof(code) || arch_code_may_spin(code);
}

/*
 * Ticks find a spinning thread in one loop again and again, with nearly the same registers. Between
 * two waits its work may leave other values in registers that the loop does not use. Then only the
 * loop's code can tell.
 */
static bool may_spin(struct coupling *coupling, const ucontext_t *context)
{
    struct recent_tick tick = describe(context);
    bool recurs = false, is_unchanged = false;
    for (size_t i = 0; i < COUPLING_RECENT_TICKS; i++) {
        if (!are_in_same_loop(&tick, &coupling->recent[i]))
            continue;
        recurs = true;
        is_unchanged |= count_changed_registers(&tick, &coupling->recent[i]) <= MAX_SPIN_REGISTERS;
    }
    coupling->recent[coupling->tick_count++ % COUPLING_RECENT_TICKS] = tick;
    return is_unchanged || (recurs && is_in_spin_code(arch_context_pc(context)));
}

bool coupling_is_seen(struct coupling *coupling, const struct interrupt *tick, uint64_t ran_ns,
                      uint64_t voluntary_switches)
{
    unsigned threads = count_threads();
    if (coupling_signs.has_shared_memory || threads > MAX_EXAMINED_THREADS)
        return true;
    /* Both counts are read, so that a timed wait is one sign and not two. */
    bool has_made_call = has_called(coupling);
    if (has_blocked(coupling, voluntary_switches, threads > 1) || has_made_call ||
        may_have_woken_rival(coupling, tick, ran_ns))
        return true;
    if (tick->in_kernel && arch_context_in_syscall(tick->context))
        return may_poll(tick->context);
    return threads > 1 && may_spin(coupling, tick->context);
}
