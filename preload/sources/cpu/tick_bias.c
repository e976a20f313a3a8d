#include "preload/sources/cpu/tick_bias.h"

#include "preload/sys/usage.h"
#include "preload/thread/timer.h"

enum {
    /* A biasing preemption adds this many ticks to a score, and the CPU time is taken from it. */
    TICKS_PER_PREEMPTION = 8,
    /* So three in close succession reach this score, and one in 8 ticks holds it. */
    OFTEN_PREEMPTED_TICKS = 18,
    /*
     * A thread that blocks this often in a tick of CPU time starts most of its turns between ticks,
     * or else it misses ticks. And perf's clock would cost it a timer change at each switch.
     */
    SHORT_TURNS_PER_TICK = 8,
    /* Ticks are missed once they fall this many samples below half the expected rate. */
    SHORTFALL_SAMPLES = 6,
    /* Or once this many in a row have not come. */
    STARVED_SAMPLES = 8,
    /* Either state ends after this many undisturbed ticks at most. */
    CALM_TICKS = 128,
};

/* The samples, of any thread, that found it both preempted and coupled, or missing ticks. */
static _Atomic uint32_t coupled_preemptions;

/*
 * Counts only as many as can have lasted half a tick, since a thread resumes from a brief one at
 * any time. A thread that kept its core pays no system call.
 */
static uint64_t count_preemptions(struct tick_bias *bias, struct interrupt *tick, uint64_t ran_ns)
{
    uint64_t now = clock_monotonic_ns();
    uint64_t off_cpu_ns = SATURATING_SUB(now - bias->monotonic_ns, ran_ns);
    uint64_t most = 2 * off_cpu_ns / clock_origin.kernel_tick_ns;
    bias->monotonic_ns = now;
    bias->has_short_turns = false;
    if (most == 0)
        return 0;
    struct rusage usage = {0};
    SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage);
    uint64_t count = SATURATING_SUB((uint64_t)usage.ru_nivcsw, bias->involuntary_switches);
    uint64_t blocks = SATURATING_SUB((uint64_t)usage.ru_nvcsw, bias->voluntary_switches);
    bias->has_short_turns = blocks * clock_origin.kernel_tick_ns > SHORT_TURNS_PER_TICK * ran_ns;
    if (count && !blocks)
        tick->preempted_ns = off_cpu_ns;
    bias->voluntary_switches = usage.ru_nvcsw;
    bias->involuntary_switches = usage.ru_nivcsw;
    return MIN(count, most);
}

/* A thread that waits for a preempted one goes on when that one's turn starts, just after a tick.
 */
static bool peer_was_preempted(struct tick_bias *bias)
{
    uint32_t before = bias->coupled_preemptions;
    bias->coupled_preemptions = coupled_preemptions;
    return bias->coupled_preemptions != before;
}

static void score_preemptions(struct tick_bias *bias, uint64_t count, uint64_t ran_ns)
{
    int64_t tick = (int64_t)clock_origin.kernel_tick_ns;
    int64_t score =
        bias->preemption_score_ns + (int64_t)count * TICKS_PER_PREEMPTION * tick - (int64_t)ran_ns;
    bias->is_often_preempted =
        score > (bias->is_often_preempted ? 0 : OFTEN_PREEMPTED_TICKS * tick);
    bias->preemption_score_ns = MIN(MAX(score, 0), CALM_TICKS * tick);
}

static void score_missed_ticks(struct tick_bias *bias, uint64_t ticked_ns, uint64_t ran_ns)
{
    int64_t interval = (int64_t)timer_interval_ns();
    int64_t shortfall = bias->shortfall_ns + (int64_t)ran_ns / 2 - (int64_t)ticked_ns;
    if (bias->misses_ticks ? shortfall < -CALM_TICKS * interval
                           : shortfall > SHORTFALL_SAMPLES * interval) {
        bias->misses_ticks = !bias->misses_ticks;
        shortfall = 0;
    }
    bias->shortfall_ns = bias->misses_ticks ? MIN(shortfall, 0) : MAX(shortfall, 0);
}

void tick_bias_update(struct tick_bias *bias, struct interrupt *interrupt, uint64_t cpu_ns)
{
    uint64_t ran_ns = SATURATING_SUB(cpu_ns, bias->cpu_ns);
    uint64_t ticked_ns = MAX(interrupt->ticked_ns, timer_interval_ns());
    uint64_t own_preemptions = count_preemptions(bias, interrupt, ran_ns);
    bool has_preempted_peer = peer_was_preempted(bias);
    uint64_t preemptions = MAX(own_preemptions, has_preempted_peer);
    bias->cpu_ns = cpu_ns;
    bool is_coupled =
        preemptions && !bias->has_short_turns &&
        coupling_is_seen(&bias->coupling, interrupt, ran_ns, bias->voluntary_switches);
    if (is_coupled && own_preemptions)
        bias->coupled_preemptions = ++coupled_preemptions;
    score_preemptions(bias, is_coupled ? preemptions : 0, ran_ns);
    score_missed_ticks(bias, ticked_ns, ran_ns);
    bias->affects_last_tick = ticks_are_biased(bias) && (preemptions || ran_ns > 2 * ticked_ns);
}

bool tick_bias_find_starvation(struct tick_bias *bias, uint64_t cpu_ns)
{
    if (SATURATING_SUB(cpu_ns, bias->cpu_ns) <= STARVED_SAMPLES * timer_interval_ns())
        return false;
    bias->misses_ticks = true;
    bias->shortfall_ns = 0;
    return true;
}

/* A thread that misses ticks cannot tell its peers at one. */
void tick_bias_note_clock_sample(struct tick_bias *bias)
{
    if (bias->misses_ticks)
        bias->coupled_preemptions = ++coupled_preemptions;
}
