/* The `contention` finding. */
#include "analyzer/analyses/diagnose/contention.h"

#include <math.h>

#include "analyzer/analyses/diagnose/detectors.h"

enum {
    MIN_CONTENTION_NS = 50000000,
    /* A shorter hold takes about as long as it does to wake a waiter. */
    MIN_TYPICAL_HOLD_NS = 10000,
};

enum holder_activity holder_activity(const struct lock_holder *holder)
{
    /* On a busy machine, most of the time of a holder that computes is spent waiting for a CPU. */
    double calls_ns = holder->sleep_ns + holder->io_ns;
    if (calls_ns >= holder->held_ns / 3 && calls_ns > holder->cpu_ns)
        return holder->sleep_ns > holder->io_ns ? HOLDER_SLEEPING : HOLDER_IN_IO;
    if (holder->cpu_ns >= holder->held_ns / 10)
        return HOLDER_COMPUTING;
    return holder->unknown_ns >= holder->held_ns / 2 ? HOLDER_BLOCKED : HOLDER_PREEMPTED;
}

bool call_is_for_lock(struct library_call call)
{
    static const char *const locks[] = {"*[Mm]utex*lock*", "*rwlock*",  "*RwLock*",
                                        "*lll_lock*",      "mtx_*lock", "*spin_lock",
                                        "*_contended",     NULL};
    return library_call_matches(call, locks);
}

double lock_call_share(const struct profile *profile, enum metric metric)
{
    const struct profile_series *series = &profile->series[metric];
    double ns = 0;
    for (size_t i = 0; i < series->count; i++) {
        const struct profile_entry *entry = &series->entries[i];
        if (entry->flags & (SAMPLE_WAITING | DUMP_SAMPLE_KERNEL) &&
            !(entry->flags & SAMPLE_RUNNABLE) &&
            call_is_for_lock(library_call_of(profile, entry->stack)))
            ns += entry->weight.value;
    }
    return ns >= MIN_CONTENTION_NS ? ns / series->total.value : 0;
}

/* A busy lock also has long holds, whenever its holder is preempted. Its typical hold is short. */
static bool holds_long(const struct lock_holder *holder)
{
    enum holder_activity activity = holder_activity(holder);
    return activity == HOLDER_SLEEPING || activity == HOLDER_IN_IO ||
           (activity != HOLDER_PREEMPTED &&
            histogram_typical(&holder->lengths) >= MIN_TYPICAL_HOLD_NS);
}

static void judge_lock(const struct profile *profile, const struct lock *lock,
                       struct findings *findings)
{
    const struct lock_holder *first = NULL;
    double ns = 0;
    for (size_t i = 0; i < lock->holder_count; i++) {
        const struct lock_holder *holder = &lock->holders[i];
        if (holder->held_ns > 0 && holds_long(holder)) {
            first = first ? first : holder;
            ns += holder->caused_ns;
        }
    }
    if (!first || ns < MIN_CONTENTION_NS || ns < MIN_SHARE * lock->waiters_lifetime_ns)
        return;
    double total_ns = lock->waits.ns.value, cpu_ns = profile->series[METRIC_CPU].total.value;
    findings_add(findings, FINDING_CONTENTION, first->frame,
                 total_ns / fmax(lock->waiters_lifetime_ns, 1))
        ->contention = (struct contention_finding){lock, first, total_ns / (total_ns + cpu_ns)};
}

/* These name the waiter, or guess at a line. The finding `contention` has the cause. */
static bool is_symptom(const struct finding *finding)
{
    return finding->kind == FINDING_INFERRED_WAIT ||
           (finding->kind == FINDING_MEASURED_WAIT &&
            call_is_for_lock(finding->measured_wait.call));
}

void detect_contention(const struct profile *profile, struct findings *findings)
{
    size_t count, others = findings->count;
    const struct lock *locks = profile_locks(profile, &count);
    for (size_t i = 0; i < count; i++)
        judge_lock(profile, &locks[i], findings);
    if (findings->count == others)
        return;
    for (size_t i = 0; i < others; i++)
        if (is_symptom(&findings->items[i]))
            findings->items[i].share = -1;
    findings_trim(findings, 0);
}
