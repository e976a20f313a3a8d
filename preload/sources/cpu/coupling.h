/*
 * Tells whether a preempted thread is coupled: whether what it does first in a turn can depend on
 * what happened while it was off the CPU, or on where it gave the CPU up. A thread that is not
 * coupled runs as it would on an idle machine, only later. Each test errs on the side of coupling.
 */
#ifndef PROFINJ_SOURCES_CPU_COUPLING_H
#define PROFINJ_SOURCES_CPU_COUPLING_H

#include "preload/thread/source.h"

enum {
    COUPLING_RECENT_TICKS = 8
};

struct coupling {
    uint64_t voluntary_switches; /* these three as last read */
    uint64_t writes;
    uint32_t calls;
    uint32_t tick_count;
    struct recent_tick {
        uint32_t pc; /* its lower half */
        uint8_t register_hashes[UNWIND_PC];
    } recent[COUPLING_RECENT_TICKS];
};

/* What the hooks have seen, in any thread. */
struct coupling_signs {
    _Atomic bool has_shared_memory;
    _Atomic bool has_counted_call; /* since any thread looked at `calls` */
    _Atomic uint32_t calls;
};

extern HIDDEN struct coupling_signs coupling_signs;

/* For the hooks of the clocks and of yields. Most calls store nothing, and share the cache line. */
static ALWAYS_INLINE void coupling_note_call(void)
{
    /* Relaxed: only calls that are repeated matter. */
    if (LIKELY(atomic_load_explicit(&coupling_signs.has_counted_call, memory_order_relaxed)))
        return;
    coupling_signs.has_counted_call = true;
    coupling_signs.calls++;
}

/* For the hooks that map memory which another process may write. */
static inline void coupling_note_shared_memory(void)
{
    coupling_signs.has_shared_memory = true;
}

/*
 * In the handler, at a tick that follows a preemption: whether there was a sign of coupling since
 * the last call. The thread has run for `ran_ns` since its last tick, and `voluntary_switches` is
 * its count.
 */
bool coupling_is_seen(struct coupling *coupling, const struct interrupt *tick, uint64_t ran_ns,
                      uint64_t voluntary_switches);

#endif
