/* The `waiting` finding: measured in wall mode, and otherwise inferred from the kernel's totals. */
#include <math.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/coverage.h"

enum {
    MIN_WAITING_NS = 100000000,
};

#define MIN_WAITING_SHARE 0.25
/* Without wall samples, time that a hypervisor took or a stopped process lost looks the same. */
#define MIN_IDLE_SHARE 0.5

struct line_wait {
    const struct frame *frame;
    double ns;
    enum node_id stack; /* of the longest entry */
    double stack_ns;
};

/*
 * Whether a wait slows the program down. While other threads run, only a wait for a lock does. When
 * the program `is_idle`, any wait does, except one for its own threads or child processes.
 */
static bool delays_program(const struct profile *profile, enum node_id stack, bool is_idle)
{
    static const char *const locks[] = {"*mutex*lock*", "*rwlock*", "*flock*", "*lll_lock*", NULL};
    static const char *const joins[] = {"*pthread_*join*", "*std::*thread::join*", "Thread.join",
                                        NULL};
    static const char *const reaps[] = {"wait", "wait[34]", "wait*id", NULL};
    struct library_call call = library_call_of(profile, stack);
    if (!is_idle)
        return library_call_matches(call, locks);
    return !library_call_matches(call, joins) &&
           !((profile->totals.process_count > 1 || profile->escape_count) &&
             name_matches(call.name, reaps));
}

static bool is_blocked(const struct profile_entry *entry)
{
    return (entry->flags & SAMPLE_WAITING) && !(entry->flags & SAMPLE_RUNNABLE);
}

static bool is_on_main_thread(const struct profile *profile, enum node_id stack)
{
    return profile->nodes[stack].has_root_in_program;
}

static bool is_waiting_for_work(const struct profile *profile, enum node_id stack)
{
    static const char *const calls[] = {"pause*",      "sig*wait*",  "sigsuspend*",
                                        "*cond*wait*", "sem_*wait*", NULL};
    return library_call_matches(library_call_of(profile, stack), calls) &&
           !is_on_main_thread(profile, stack);
}

/* The time that the main thread was blocked, apart from waiting for its workers. */
static double main_thread_waits_ns(const struct profile *profile)
{
    const struct profile_series *wall = &profile->series[METRIC_WALL];
    double ns = 0;
    for (size_t i = 0; i < wall->count; i++) {
        const struct profile_entry *entry = &wall->entries[i];
        if (is_blocked(entry) && is_on_main_thread(profile, entry->stack) &&
            delays_program(profile, entry->stack, true))
            ns += entry->weight.value;
    }
    return ns;
}

static void add_measured(const struct profile *profile, const struct line_wait *wait, double share,
                         struct findings *findings)
{
    findings_add(findings, FINDING_MEASURED_WAIT, wait->frame, share)->measured_wait =
        (struct call_finding){library_call_of(profile, wait->stack), wait->ns};
}

static void detect_measured(const struct profile *profile, struct findings *findings)
{
    const struct profile_series *wall = &profile->series[METRIC_WALL];
    double busy_ns = 0;
    for (size_t i = 0; i < wall->count; i++)
        busy_ns += is_blocked(&wall->entries[i]) ? 0 : wall->entries[i].weight.value;
    double elapsed_ns = fmin((double)profile->totals.elapsed_ns, wall->total.value);
    bool is_idle = busy_ns <= (1 - MIN_WAITING_SHARE) * elapsed_ns;
    bool main_waits = main_thread_waits_ns(profile) >= MIN_WAITING_SHARE * elapsed_ns;

    AUTO_FREE struct line_wait *waits = xcalloc(wall->count + 1, sizeof(*waits));
    struct line_numbers numbers = {0};
    double counted_ns = busy_ns;
    for (size_t i = 0; i < wall->count; i++) {
        const struct profile_entry *entry = &wall->entries[i];
        const struct frame *frame = is_blocked(entry) ? blame_frame(profile, entry->stack) : NULL;
        if (!frame || !delays_program(profile, entry->stack, is_idle) ||
            (main_waits && is_waiting_for_work(profile, entry->stack)))
            continue;
        struct line_wait *wait = &waits[line_numbers_add(&numbers, frame)];
        if (entry->weight.value > wait->stack_ns)
            *wait = (struct line_wait){frame, wait->ns, entry->stack, entry->weight.value};
        wait->ns += entry->weight.value;
        counted_ns += entry->weight.value;
    }
    /* A program that mostly waits may spread that over many lines. */
    double least =
        busy_ns <= (1 - MIN_IDLE_SHARE) * counted_ns && is_idle ? MIN_SHARE : MIN_WAITING_SHARE;
    for (size_t i = 0; i < numbers.count; i++)
        if (waits[i].ns >= MIN_WAITING_NS && waits[i].ns >= least * counted_ns)
            add_measured(profile, &waits[i], waits[i].ns / counted_ns, findings);
    id_map_deinit(&numbers.ids);
}

/* Where the kernel's figure was not recorded, the most that a thread can have waited for a CPU. */
static double runnable_ns(const struct dump_thread *thread)
{
    if (thread->runnable_ns || thread->end_ns == DUMP_NEVER)
        return (double)thread->runnable_ns;
    double off_cpu =
        fmax(0, (double)thread->end_ns - (double)thread->start_ns - (double)thread->cpu_ns);
    return fmin(off_cpu, (double)(thread->usage.involuntary_switches + 1) * MAX_PREEMPTION_NS);
}

/* The elapsed time in which no thread can have run or been ready to; 0 where that is unknown. */
static double idle_ns(const struct profile *profile)
{
    const struct filter *filter = &profile->query.filter;
    if (filter->focus.count || filter->ignore.count || filter->threads.count ||
        filter->pids.count || filter->regions.count || filter->from_ns || filter->to_ns ||
        profile->totals.usage.voluntary_switches == 0 || profile_escapes_hide_waiting(profile))
        return 0;
    const struct usage *usage = &profile->totals.usage;
    double idle = (double)profile->totals.elapsed_ns - (double)(usage->user_ns + usage->kernel_ns);
    for (size_t i = 0; i < profile->thread_count; i++)
        idle -= runnable_ns(profile->threads[i].facts);
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct dump_header *header = &profile->processes[i].dump->header;
        if (header->end == DUMP_END_NONE || header->stop != DUMP_STOP_NONE ||
            (header->flags & DUMP_WINDOWED))
            return 0;
    }
    /* This only decides whether there was a wait; it is far too high to correct the figure. */
    return idle > profile_child_runnable_ns(profile) ? idle : 0;
}

static void detect_inferred(const struct profile *profile, const struct line_costs *costs,
                            struct findings *findings)
{
    double idle = idle_ns(profile);
    double elapsed = (double)profile->totals.elapsed_ns;
    if (idle < MIN_WAITING_NS || idle < MIN_IDLE_SHARE * elapsed)
        return;
    uint64_t waits = profile->totals.usage.voluntary_switches;
    struct blocking_calls calls;
    blocking_calls_init(profile, costs, &calls);
    bool has_favourite = calls.count == 1 ||
                         (calls.count > 1 && calls.items[0].likelihood > calls.items[1].likelihood);
    const struct frame *frame = has_favourite ? calls.items[0].frame : NULL;
    findings_add(findings, FINDING_INFERRED_WAIT, frame, idle / elapsed)->inferred_wait =
        (struct inferred_wait_finding){idle, elapsed, waits, calls};
}

void detect_waiting(const struct profile *profile, const struct line_costs *costs,
                    struct findings *findings)
{
    if (profile->gathered & METRIC_BIT(METRIC_WALL))
        detect_measured(profile, findings);
    else
        detect_inferred(profile, costs, findings);
}
