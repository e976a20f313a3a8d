#include "analyzer/views/findings/lock_text.h"

#include <inttypes.h>
#include <math.h>

#include "analyzer/analyses/diagnose/contention.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/base/units.h"

static const double noticeable_share = 0.1;

static const struct {
    const char *name;
    const char *phrase;
    const char *advice;
} activities[] = {
    [HOLDER_COMPUTING] =
        {"computing", "computing",
         "Do the work before taking the lock, or give each thread data of its own."},
    [HOLDER_SLEEPING] = {"sleeping", "sleeping", "Release the lock before sleeping."},
    [HOLDER_IN_IO] = {"I/O", "doing I/O",
                      "Copy the data while the lock is held, and do the I/O after releasing it."},
    [HOLDER_BLOCKED] = {"blocked", "off the CPU, blocked in a call or preempted",
                        "Release the lock before waiting for anything else."},
    [HOLDER_PREEMPTED] = {"preempted", "waiting for a CPU", "Run fewer threads."},
};

const char *holder_activity_name(const struct lock_holder *holder)
{
    return activities[holder_activity(holder)].name;
}

char *lock_place(const struct profile *profile, const struct frame *frame)
{
    if (!frame)
        return xstrdup("[unknown]");
    const char *name = symbols_short_name(profile->symbols, frame->function);
    return frame->file && frame->line
               ? xasprintf("%s (%s:%u)", name, path_base(frame->file), frame->line)
               : xstrdup(name);
}

char *lock_name(const struct profile *profile, const struct lock *lock)
{
    if (lock->variable)
        return lock->offset ? xasprintf("%s+%#" PRIx64, lock->variable, lock->offset)
                            : xstrdup(lock->variable);
    const char *verb = lock->naming == LOCK_BY_ALLOCATION ? "allocated" : "taken";
    const struct frame *site = lock->site;
    if (site && site->file && site->line)
        return xasprintf("%s at %s:%u", verb, path_base(site->file), site->line);
    AUTO_FREE char *place = lock_place(profile, site);
    return xasprintf("%s in %s", verb, place);
}

void contention_describe(FILE *out, const struct profile *profile,
                         const struct contention_finding *contention)
{
    const struct lock *lock = contention->lock;
    const struct lock_holder *holder = contention->holder;
    AUTO_FREE char *name = lock_name(profile, lock);
    AUTO_FREE char *waiter = lock_place(profile, lock->pairs[0].waiter);
    fprintf(out,
            "Threads waited %s for the lock %s, in %s waits of up to %s, most of all in %s. The "
            "code that releases it on this line caused %s of that. While it held the lock, it was "
            "mostly %s.",
            readable_ns(lock->waits.ns.value).text, name,
            readable_count(round(lock->waits.count)).text,
            readable_ns((double)lock->waits.max_ns).text, waiter,
            readable_share(holder->caused_ns / lock->waits.ns.value).text,
            activities[holder_activity(holder)].phrase);
}

const char *contention_advice(const struct contention_finding *contention)
{
    return activities[holder_activity(contention->holder)].advice;
}

void contention_write_json(const struct profile *profile,
                           const struct contention_finding *contention, struct json *json)
{
    AUTO_FREE char *name = lock_name(profile, contention->lock);
    json_string(json, "lock", name);
    json_number(json, "waits", round(contention->lock->waits.count));
    json_number(json, "waiting_ns", round(contention->lock->waits.ns.value));
    json_number(json, "holder_ns", round(contention->holder->caused_ns));
    json_string(json, "activity", holder_activity_name(contention->holder));
}

void finding_suggest_locks(FILE *out, const struct profile *profile, const struct finding *finding)
{
    if (profile->recorded & METRIC_BIT(METRIC_LOCK_WAIT))
        return;
    if (finding->kind == FINDING_INFERRED_WAIT &&
        profile->totals.thread_count > profile->totals.process_count)
        fputs(
            " If its threads wait for each other's locks, PROFINJ_MODE=locks shows who holds them.",
            out);
    else if ((finding->kind == FINDING_MEASURED_WAIT &&
              call_is_for_lock(finding->measured_wait.call)) ||
             (finding->kind == FINDING_KERNEL && call_is_for_lock(finding->kernel.call)))
        fputs(" PROFINJ_MODE=locks shows who holds the lock.", out);
}

void warn_about_locks(struct profile *profile)
{
    if (profile->recorded & METRIC_BIT(METRIC_LOCK_WAIT) ||
        profile->totals.thread_count <= profile->totals.process_count)
        return;
    enum metric metric = profile->gathered & METRIC_BIT(METRIC_WALL) ? METRIC_WALL : METRIC_CPU;
    double share = lock_call_share(profile, metric);
    if (share >= noticeable_share)
        warnings_add(&profile->warnings, "lock-waits",
                     "%s of the %s time went to contended locks; record with PROFINJ_MODE=locks to "
                     "see who holds them",
                     readable_share(share).text, metric == METRIC_WALL ? "wall" : "CPU");
}
