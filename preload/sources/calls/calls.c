/* PROFINJ_CALLS: exact counts of calls, by breakpoints or by the compiler's instrumentation. */
#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "preload/dump/message.h"
#include "preload/sources/calls/instrumented.h"
#include "preload/sources/calls/targets.h"
#include "preload/sources/counters/opening.h"
#include "preload/sources/counters/totals.h"
#include "preload/thread/source.h"

enum {
    TRIAL_ROUNDS = 5,
    BREAKPOINT_TRIAL_CALLS = 4,
    HOOK_TRIAL_CALLS = 100,
};

struct breakpoint {
    uintptr_t address;
    struct process_event event;
};

static struct call_targets targets;
static struct live_space space;
static struct breakpoint breakpoints[ARCH_BREAKPOINTS];
static size_t breakpoint_count;
static int refusal;

static bool has_breakpoint(uintptr_t address)
{
    for (size_t i = 0; i < breakpoint_count; i++)
        if (breakpoints[i].address == address)
            return true;
    return false;
}

static NOINLINE void trial_function(void)
{
    __asm__ volatile("");
}

static void instrumented_trial_function(void)
{
    __cyg_profile_func_enter(instrumented_trial_function, NULL);
}

static uint32_t cost_ns(void (*volatile function)(void), unsigned calls)
{
    uint64_t best = UINT32_MAX;
    for (int round = 0; round < TRIAL_ROUNDS; round++) {
        uint64_t start_ns = clock_monotonic_ns();
        for (unsigned i = 0; i < calls; i++)
            function();
        uint64_t ns = (clock_monotonic_ns() - start_ns) / calls;
        best = MIN(best, ns);
    }
    return best;
}

static int open_breakpoint(struct thread *thread, uintptr_t address, struct process_event *event)
{
    static const struct event breakpoint = {.type = PERF_TYPE_BREAKPOINT, .scope = EVENT_USER};
    event->attr = event_attributes(&breakpoint);
    event->attr.bp_type = HW_BREAKPOINT_X;
    event->attr.bp_addr = address;
    event->attr.bp_len = sizeof(long);
    return process_event_open(event, thread, &breakpoint);
}

static uint32_t breakpoint_cost_ns(struct thread *thread)
{
    static uint32_t ns;
    struct process_event trial;
    if (!ns && open_breakpoint(thread, (uintptr_t)trial_function, &trial) == 0) {
        ns = cost_ns(trial_function, BREAKPOINT_TRIAL_CALLS);
        event_set_close(&trial.set, thread);
    }
    return ns;
}

static struct dump_calls *add_record(const struct call_target *target, uint32_t ns)
{
    struct dump_calls *record = live_add(&space, DUMP_CALLS, sizeof *record);
    if (record) {
        record->address = target->address;
        record->cost_ns = ns;
        record->is_breakpoint = !target->is_instrumented;
    }
    return record;
}

static enum dump_calls_outcome break_at(struct thread *thread, const struct call_target *target)
{
    if (has_breakpoint(target->address))
        return DUMP_CALLS_COUNTED;
    if (breakpoint_count == ARCH_BREAKPOINTS)
        return DUMP_CALLS_NO_BREAKPOINT;
    uint32_t ns = breakpoint_cost_ns(thread);
    struct breakpoint *breakpoint = &breakpoints[breakpoint_count];
    int error = open_breakpoint(thread, target->address, &breakpoint->event);
    if (error == ENOSPC)
        return DUMP_CALLS_NO_BREAKPOINT;
    if (error) {
        refusal = error;
        return DUMP_CALLS_REFUSED;
    }
    breakpoint->address = target->address;
    breakpoint_count++;
    struct dump_calls *record = add_record(target, ns);
    if (record)
        totals_follow(&breakpoint->event, NULL, &record->calls);
    return DUMP_CALLS_COUNTED;
}

/* Each name gets one breakpoint, in the user's order, before any gets a second. */
static void set_breakpoints(void *thread)
{
    for (int round = 0; round < 2; round++)
        for (struct call_name *name = targets.names; name < targets.names + targets.name_count;
             name++)
            for (size_t i = 0; i < targets.count; i++) {
                const struct call_target *target = &targets.items[i];
                if (target->name == name && !target->is_instrumented &&
                    target->is_first == (round == 0) && name->outcome == DUMP_CALLS_COUNTED)
                    name->outcome = break_at(thread, target);
            }
}

static void count_instrumented(void)
{
    static struct dump_calls trial;
    static uint32_t ns;
    if (!instrumented_reset(targets.count + 1))
        return;
    trial.address = (uintptr_t)instrumented_trial_function;
    instrumented_add(&trial);
    for (size_t i = 0; i < targets.count; i++) {
        if (!targets.items[i].is_instrumented)
            continue;
        ns = ns ? ns : cost_ns(instrumented_trial_function, HOOK_TRIAL_CALLS);
        struct dump_calls *record = add_record(&targets.items[i], ns);
        if (record)
            instrumented_add(record);
    }
}

static const char *explain(enum dump_calls_outcome outcome)
{
    if (outcome == DUMP_CALLS_NOT_FOUND)
        return "no such function is in the symbols of the program or its libraries";
    if (outcome == DUMP_CALLS_NO_BREAKPOINT)
        return "the processor's breakpoints are used up; build with -finstrument-functions";
    return event_refusal(&(struct event){.type = PERF_TYPE_BREAKPOINT}, refusal);
}

static void report_outcome(struct thread *thread, const struct call_name *name)
{
    WRITE_RECORD(&thread->writer, DUMP_CALLS_NAME, .outcome = name->outcome,
                 .name = {name->text.start, name->text.length});
    /* Children mostly run other programs, which are not expected to have the function. */
    bool is_unexpected = name->outcome != DUMP_CALLS_NOT_FOUND || process.is_first;
    if (name->outcome != DUMP_CALLS_COUNTED && is_unexpected && !process.is_forked)
        message_say("PROFINJ_CALLS: cannot count \"%.*s\" in %s: %s", (int)name->text.length,
                    name->text.start, process.program, explain(name->outcome));
}

static bool is_wanted(void)
{
    return process.settings.calls;
}

static void start(struct thread *thread)
{
    if (!process.is_forked)
        call_targets_find(process.settings.calls, &targets);
    space = (struct live_space){0};
    breakpoint_count = 0;
    for (size_t i = 0; i < targets.name_count; i++)
        targets.names[i].outcome =
            targets.names[i].has_target ? DUMP_CALLS_COUNTED : DUMP_CALLS_NOT_FOUND;
    count_instrumented();
    thread_run(thread, set_breakpoints, thread);
    for (size_t i = 0; i < targets.name_count; i++)
        report_outcome(thread, &targets.names[i]);
}

const struct source calls_source = {
    .is_wanted = is_wanted,
    .start = start,
    .has_breakpoint = has_breakpoint,
};
