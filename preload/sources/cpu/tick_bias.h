/*
 * Tells when the kernel's ticks are a biased sample of a thread. That happens in two ways.
 *
 * The scheduler switches threads at ticks. So a preempted thread is sampled a whole number of ticks
 * after it resumes, and never in what it does first, such as the work after a spin barrier. That is
 * a bias only if the thread is coupled to the scheduler; see coupling.h. A thread that
 * waits for such a thread has the same bias, even on a core of its own.
 *
 * Ticks also miss a thread whose timeslices end before the next tick: one that shares a core and
 * yields or reads its CPU clock, or one that wakes in phase with the ticks.
 */
#ifndef PROFINJ_SOURCES_CPU_TICK_BIAS_H
#define PROFINJ_SOURCES_CPU_TICK_BIAS_H

#include "preload/sources/cpu/coupling.h"

struct tick_bias {
    bool is_often_preempted; /* in a way that causes bias */
    bool misses_ticks;
    bool has_short_turns;   /* since the last tick */
    bool affects_last_tick; /* the time that the last tick stands for may belong elsewhere */

    uint64_t cpu_ns; /* the thread's clocks at the last tick */
    uint64_t monotonic_ns;
    uint64_t voluntary_switches; /* these two as last read */
    uint64_t involuntary_switches;
    uint32_t coupled_preemptions; /* of all threads, as last read */
    int64_t preemption_score_ns;
    int64_t shortfall_ns;
    struct coupling coupling;
};

/* Call at each tick, in the handler, with the thread's CPU time. Sets interrupt.preempted_ns. */
void tick_bias_update(struct tick_bias *bias, struct interrupt *interrupt, uint64_t cpu_ns);

/* Between ticks, in the profiler. Whether the thread has run so long without one that it is biased.
 */
bool tick_bias_find_starvation(struct tick_bias *bias, uint64_t cpu_ns);

/* At each sample of the perf clock. */
void tick_bias_note_clock_sample(struct tick_bias *bias);

static inline bool ticks_are_biased(const struct tick_bias *bias)
{
    return bias->is_often_preempted || bias->misses_ticks;
}

#endif
