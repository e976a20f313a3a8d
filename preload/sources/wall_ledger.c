#include "preload/sources/wall_ledger.h"

#include "preload/core/process.h"

/* A wait is written as it goes on, so that a killed process loses little of it. */
#define MIN_UNWRITTEN_NS (20 * NS_PER_MS)
#define MAX_UNWRITTEN_NS (2 * NS_PER_SECOND)
enum {
    UNWRITTEN_SHARE = 32,
    /* The scheduler favours a thread that wakes: a preempted one is taken to wait this much longer.
     */
    PREEMPTION_WEIGHT = 4,
};

void wait_write(struct writer *writer, const struct wait_site *site, uint64_t ns, uint64_t samples)
{
    if (!ns)
        return;
    uint64_t context = atomic_exchange(&writer->context, site->context);
    WRITE_RECORD(writer, DUMP_WAIT, site->stack, ns, site->flags, samples, site->kind,
                 site->system_call);
    writer->context = context;
}

void wall_ledger_write(struct wall_ledger *ledger, struct writer *writer)
{
    uint64_t period_ns = NS_PER_SECOND / process.settings.hz;
    uint64_t samples = (ledger->site_sampled_ns + period_ns / 2) / period_ns;
    wait_write(writer, &ledger->site, ledger->site_ns, samples);
    ledger->site_ns = ledger->site_sampled_ns = 0;
}

static bool is_same_site(const struct wait_site *a, const struct wait_site *b)
{
    return a->context == b->context && a->stack == b->stack && a->kind == b->kind &&
           a->system_call == b->system_call;
}

static void move_to(struct wall_ledger *ledger, const struct wall_look *look, struct writer *writer)
{
    if (look->times.cpu_ns != ledger->last.times.cpu_ns || !ledger->last.is_blocked)
        ledger->site_since_ns = look->times.now_ns;
    if (look->is_blocked && !is_same_site(&ledger->site, &look->site)) {
        wall_ledger_write(ledger, writer);
        ledger->site = look->site;
    }
    ledger->last = *look;
}

/* Moves the time that running code waited for a CPU out of the unplaced time, and returns it. */
static uint64_t take_queued(struct wall_ledger *ledger, const struct wall_look *look,
                            uint64_t off_ns)
{
    const struct thread_times *before = &ledger->last.times, *after = &look->times;
    uint64_t queued_ns;
    if (after->turns == before->turns) {
        /* It has not been given a CPU since. Unless it blocked, it was kept from one. */
        queued_ns = ledger->last.is_blocked || look->is_blocked ? 0 : off_ns;
        ledger->advance_ns += queued_ns;
    } else {
        queued_ns = EXCESS(after->queued_ns, before->queued_ns + ledger->advance_ns);
        /* The other turns followed a wake-up, whose delay is part of the wait. */
        uint64_t turns = after->turns - before->turns;
        uint64_t resumptions = MIN(EXCESS(after->preemptions, ledger->resumptions), turns);
        ledger->resumptions += resumptions;
        uint64_t weight = resumptions * PREEMPTION_WEIGHT;
        queued_ns = queued_ns / (weight + turns - resumptions) * weight;
        queued_ns = MIN(queued_ns, ledger->unplaced_ns);
        ledger->advance_ns = 0;
    }
    ledger->unplaced_ns -= queued_ns;
    return queued_ns;
}

/* Whether the wait that the last look found was new then, and is over now. */
static bool is_brief(const struct wall_ledger *ledger, const struct wall_look *look)
{
    return ledger->site_since_ns == ledger->last.times.now_ns &&
           look->times.cpu_ns != ledger->last.times.cpu_ns;
}

static void charge(struct wall_ledger *ledger, uint64_t ns)
{
    ledger->unplaced_ns -= ns;
    ledger->site_ns += ns;
}

uint64_t wall_ledger_enter(struct wall_ledger *ledger, const struct wall_look *look,
                           struct writer *writer)
{
    uint64_t elapsed_ns = EXCESS(look->times.now_ns, ledger->last.times.now_ns);
    uint64_t off_ns = EXCESS(elapsed_ns, EXCESS(look->times.cpu_ns, ledger->last.times.cpu_ns));
    bool was_blocked = ledger->last.is_blocked;
    ledger->unplaced_ns += off_ns;
    uint64_t queued_ns = take_queued(ledger, look, off_ns);

    uint64_t blocked_ns = MIN(off_ns, ledger->unplaced_ns);
    uint64_t earlier_ns = !was_blocked ? 0 : look->is_blocked ? blocked_ns / 2 : blocked_ns;
    uint64_t later_ns = look->is_blocked ? blocked_ns - earlier_ns : 0;
    if (was_blocked && is_brief(ledger, look)) {
        /* The waits that no look fell into were brief, so one of their kind stands for them. */
        earlier_ns = ledger->unplaced_ns - later_ns;
        ledger->brief_site = ledger->site;
    }
    charge(ledger, earlier_ns);
    move_to(ledger, look, writer);
    charge(ledger, later_ns);
    if (look->is_blocked)
        ledger->site_sampled_ns += elapsed_ns;

    uint64_t limit_ns = (look->times.now_ns - ledger->site_since_ns) / UNWRITTEN_SHARE;
    if (!look->is_blocked ||
        ledger->site_ns > MIN(MAX(limit_ns, MIN_UNWRITTEN_NS), MAX_UNWRITTEN_NS))
        wall_ledger_write(ledger, writer);
    return queued_ns;
}

void wall_ledger_skip(struct wall_ledger *ledger, const struct wall_look *look,
                      struct writer *writer)
{
    wall_ledger_write(ledger, writer);
    move_to(ledger, look, writer);
}
