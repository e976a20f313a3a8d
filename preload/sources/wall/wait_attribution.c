#include "preload/sources/wall/wait_attribution.h"

#include "preload/dump/process.h"

/* A long wait is written in parts, so that a killed process loses little of it. */
#define MIN_UNWRITTEN_NS (20 * NS_PER_MS)
#define MAX_UNWRITTEN_NS (2 * NS_PER_SECOND)
enum {
    UNWRITTEN_DIVISOR = 32,
    /*
     * The scheduler favours waking threads, so a preempted one is assumed to queue this many times
     * as long.
     */
    PREEMPTION_WEIGHT = 4,
};

void wait_write(struct writer *writer, const struct wait_site *site, uint64_t ns, uint64_t samples)
{
    if (!ns)
        return;
    uint64_t context = atomic_exchange(&writer->context, site->context);
    WRITE_RECORD(writer, DUMP_WAIT, .stack = site->stack, .ns = ns, .flags = site->flags,
                 .samples = samples, .reason = site->kind, .system_call = site->system_call);
    writer->context = context;
}

void wait_attribution_write(struct wait_attribution *attribution, struct writer *writer)
{
    uint64_t period_ns = NS_PER_SECOND / process.settings.hz;
    uint64_t samples = (attribution->site_sampled_ns + period_ns / 2) / period_ns;
    wait_write(writer, &attribution->site, attribution->site_ns, samples);
    attribution->site_ns = attribution->site_sampled_ns = 0;
}

static bool is_same_site(const struct wait_site *a, const struct wait_site *b)
{
    return a->context == b->context && a->stack == b->stack && a->kind == b->kind &&
           a->system_call == b->system_call;
}

static void move_to(struct wait_attribution *attribution, const struct thread_poll *poll,
                    struct writer *writer)
{
    if (poll->times.cpu_ns != attribution->last.times.cpu_ns || !attribution->last.is_blocked)
        attribution->site_since_ns = poll->times.now_ns;
    if (poll->is_blocked && !is_same_site(&attribution->site, &poll->site)) {
        wait_attribution_write(attribution, writer);
        attribution->site = poll->site;
    }
    attribution->last = *poll;
}

/* Takes the run-queue time after preemptions out of the unattributed time, and returns it. */
static uint64_t take_queued(struct wait_attribution *attribution, const struct thread_poll *poll,
                            uint64_t off_ns)
{
    const struct thread_times *before = &attribution->last.times, *after = &poll->times;
    if (after->lacks_scheduler)
        return 0;
    uint64_t queued_ns;
    if (after->timeslices == before->timeslices) {
        /* No timeslice since the last poll. Unless it was blocked, it was on the run queue. */
        queued_ns = attribution->last.is_blocked || poll->is_blocked ? 0 : off_ns;
        attribution->queued_early_ns += queued_ns;
    } else {
        queued_ns =
            SATURATING_SUB(after->queued_ns, before->queued_ns + attribution->queued_early_ns);
        /* The other timeslices followed a wake-up, whose latency belongs to the wait. */
        uint64_t timeslices = after->timeslices - before->timeslices;
        uint64_t resumptions =
            MIN(SATURATING_SUB(after->preemptions, attribution->resumptions), timeslices);
        attribution->resumptions += resumptions;
        uint64_t weight = resumptions * PREEMPTION_WEIGHT;
        queued_ns = queued_ns / (weight + timeslices - resumptions) * weight;
        queued_ns = MIN(queued_ns, attribution->unattributed_ns);
        attribution->queued_early_ns = 0;
    }
    attribution->unattributed_ns -= queued_ns;
    return queued_ns;
}

/* Whether the wait that the last poll found was new then, and is over now. */
static bool is_brief(const struct wait_attribution *attribution, const struct thread_poll *poll)
{
    return attribution->site_since_ns == attribution->last.times.now_ns &&
           poll->times.cpu_ns != attribution->last.times.cpu_ns;
}

static void charge(struct wait_attribution *attribution, uint64_t ns)
{
    attribution->unattributed_ns -= ns;
    attribution->site_ns += ns;
}

uint64_t wait_attribution_add(struct wait_attribution *attribution, const struct thread_poll *poll,
                              struct writer *writer)
{
    uint64_t elapsed_ns = SATURATING_SUB(poll->times.now_ns, attribution->last.times.now_ns);
    uint64_t off_ns = SATURATING_SUB(
        elapsed_ns, SATURATING_SUB(poll->times.cpu_ns, attribution->last.times.cpu_ns));
    bool was_blocked = attribution->last.is_blocked;
    attribution->unattributed_ns += off_ns;
    uint64_t queued_ns = take_queued(attribution, poll, off_ns);

    uint64_t blocked_ns = MIN(off_ns, attribution->unattributed_ns);
    uint64_t earlier_ns = !was_blocked ? 0 : poll->is_blocked ? blocked_ns / 2 : blocked_ns;
    uint64_t later_ns = poll->is_blocked ? blocked_ns - earlier_ns : 0;
    if (was_blocked && is_brief(attribution, poll)) {
        /* The waits between polls were brief too, so this brief one represents them. */
        earlier_ns = attribution->unattributed_ns - later_ns;
        attribution->brief_site = attribution->site;
    }
    charge(attribution, earlier_ns);
    move_to(attribution, poll, writer);
    charge(attribution, later_ns);
    if (poll->is_blocked)
        attribution->site_sampled_ns += elapsed_ns;

    uint64_t limit_ns = (poll->times.now_ns - attribution->site_since_ns) / UNWRITTEN_DIVISOR;
    if (!poll->is_blocked ||
        attribution->site_ns > MIN(MAX(limit_ns, MIN_UNWRITTEN_NS), MAX_UNWRITTEN_NS))
        wait_attribution_write(attribution, writer);
    return queued_ns;
}

void wait_attribution_skip(struct wait_attribution *attribution, const struct thread_poll *poll,
                           struct writer *writer)
{
    wait_attribution_write(attribution, writer);
    move_to(attribution, poll, writer);
}
