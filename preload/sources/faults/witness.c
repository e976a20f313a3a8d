#include "preload/sources/faults/witness.h"

#include "preload/sources/faults/evidence.h"
#include "preload/thread/similar_threads.h"

enum {
    /* A burst of faults is over when the count has stood still for this many ticks. */
    BURST_END_TICKS = 4,
    /* Within a burst, faults wait this long for a witness, and one is used for this long. */
    MAX_WAIT_TICKS = 32,
    MAX_AGE_TICKS = 2 * MAX_WAIT_TICKS,
};

static struct similar_threads similar_threads;
/* Spares a process without such threads from touching the table's page. */
static _Atomic bool has_similar_threads;

void witnesses_start(void)
{
    if (atomic_exchange(&has_similar_threads, false))
        similar_threads = (struct similar_threads){0};
}

static void share(const struct thread *thread, uint32_t stack)
{
    if (thread->origin.kind != THREAD_CREATED)
        return;
    has_similar_threads = true;
    similar_threads_note(&similar_threads, thread, (struct likely_stack){stack, 0});
}

static uint32_t shared_stack(const struct thread *thread)
{
    return has_similar_threads ? similar_threads_find(&similar_threads, thread).stack : 0;
}

void witnesses_offer(const struct thread *thread, uint32_t stack)
{
    if (stack && !shared_stack(thread))
        share(thread, stack);
}

void witnesses_age(struct witnesses *witnesses, bool has_count_moved)
{
    witnesses->ticks++;
    if (witnesses->quiet_ticks >= BURST_END_TICKS || ++witnesses->last_age > MAX_AGE_TICKS)
        witnesses->last.stack = 0;
    witnesses->quiet_ticks = has_count_moved ? 0 : witnesses->quiet_ticks + 1;
}

enum witness_outcome witnesses_examine(struct witnesses *witnesses, struct thread *thread,
                                       struct interrupt *tick, bool only_in_calls)
{
    enum fault_evidence evidence = witnesses->quiet_ticks ? EVIDENCE_NONE : fault_evidence_of(tick);
    /* Where user code may have taken the faults, a weak call is more likely a bystander. */
    if (evidence == (only_in_calls ? EVIDENCE_TRAP : EVIDENCE_WEAK_CALL))
        evidence = EVIDENCE_NONE;
    /* Where witnesses are rare, a tick in some other interrupt would get many ticks' faults. */
    if (evidence == EVIDENCE_TRAP && witnesses->waited_ticks && fault_is_ruled_out(tick))
        evidence = EVIDENCE_NONE;
    uint32_t stack = evidence == EVIDENCE_NONE ? 0 : interrupt_stack(thread, tick);
    if (stack && !(tick->flags & DUMP_SAMPLE_PROFILER)) {
        struct witness found = {stack, thread->writer.context};
        if (evidence != EVIDENCE_WEAK_CALL) {
            *witnesses = (struct witnesses){.last = found, .ticks = witnesses->ticks};
            share(thread, stack);
            return WITNESS_FOUND;
        }
        witnesses->weak = found;
    }
    bool is_over =
        witnesses->quiet_ticks >= BURST_END_TICKS || ++witnesses->waited_ticks >= MAX_WAIT_TICKS;
    return is_over ? WITNESS_MISSED : WITNESS_AWAITED;
}

struct witness witnesses_guess(struct witnesses *witnesses, const struct thread *thread)
{
    struct witness guess = witnesses->last.stack ? witnesses->last : witnesses->weak;
    witnesses->weak.stack = 0;
    witnesses->waited_ticks = 0;
    if (guess.stack)
        return guess;
    /* A thread that has had many ticks, and no witness, is not doing what the others did. */
    bool is_short = witnesses->ticks <= BURST_END_TICKS;
    return (struct witness){is_short ? shared_stack(thread) : 0, thread->writer.context};
}
