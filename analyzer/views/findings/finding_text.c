#include "analyzer/views/findings/finding_text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/analyses/diagnose/contention.h"
#include "analyzer/analyses/diagnose/relevance.h"
#include "analyzer/analyses/measure/counters.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/base/patterns.h"
#include "analyzer/base/units.h"
#include "analyzer/views/findings/imbalance_text.h"
#include "analyzer/views/findings/lock_text.h"
#include "analyzer/views/render/terminal.h"

enum {
    MAX_LISTED_CALLS = 3
};

/* Prints "image.cc:24", or the function's name where there are no lines. */
static void print_place(FILE *out, const struct profile *profile, const struct frame *frame)
{
    if (frame->file && frame->line)
        fprintf(out, "%s:%u", path_base(frame->file), frame->line);
    else
        fputs(symbols_short_name(profile->symbols, frame->function), out);
}

static void print_origin(FILE *out, const struct profile *profile, struct data_origin origin)
{
    if (origin.site) {
        fputs(origin.site->line ? " allocated at " : " allocated in ", out);
        print_place(out, profile, origin.site);
    } else if (origin.variable) {
        fprintf(out, " in the variable %s", origin.variable);
    }
}

static void print_caller(FILE *out, const struct profile *profile, struct site_caller caller)
{
    if (!caller.frame)
        return;
    fputs(caller.has_others ? " One of its callers is " : " It is called from ", out);
    print_place(out, profile, caller.frame);
    fputc('.', out);
}

/* Ends a sentence with "read." or "write (through fflush)." */
static void print_call(FILE *out, struct library_call call)
{
    if (call.through)
        fprintf(out, "%s (through %s).", call.name, call.through);
    else
        fprintf(out, "%s.", call.name);
}

/* The finding's share of the sampled perf event, and the run's cache misses and stalls. */
static void print_events(FILE *out, const struct profile *profile, const struct finding *finding)
{
    if (finding->event)
        fprintf(out, " This function has %s of the samples of %s.",
                readable_share(finding->event_share).text, finding->event);
    const struct counters *counters = profile_observer(profile, &counters_observer);
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->items[i];
        if (counter->count.running_ns &&
            (strstr(counter->name, "miss") || strstr(counter->name, "stall")))
            fprintf(out, " The run had %s %s.",
                    readable_count(round(count_scaled(&counter->count))).text, counter->name);
    }
}

/* " +-20%" for a relative error of 0.2. */
static struct readable readable_margin(double error)
{
    struct readable margin = {" (too few samples)"};
    if (error < 1)
        snprintf(margin.text, sizeof(margin.text), " %s%.0f%%", terminal_plus_minus(),
                 ceil(100 * error));
    return margin;
}

/* The relative error of an estimate from this many equal samples. */
static double error_of_samples(double samples)
{
    return samples > 0 ? weight_error((struct weight){.variance = samples}) / samples : 1;
}

/* "1,204", or "1,200 +-20%" for an estimate. */
static struct readable readable_estimate(double value, double error)
{
    if (error == 0)
        return readable_count(value);
    double unit = pow(10, fmax(0, floor(log10(value)) - 1));
    struct readable rough;
    snprintf(rough.text, sizeof(rough.text), "%.20s%.19s",
             readable_count(round(value / unit) * unit).text, readable_margin(error).text);
    return rough;
}

static struct readable readable_blocks(struct site_count count)
{
    return readable_estimate(count.value, count.is_exact ? 0 : error_of_samples(count.samples));
}

static void describe_stride(FILE *out, const struct profile *profile, const struct finding *finding)
{
    const struct stride_finding *stride = &finding->stride;
    fprintf(out, "Steps %s bytes at a time through %s%s%s",
            readable_count((double)stride->stride_bytes).text,
            stride->is_lower_bound ? "at least " : "", readable_bytes(stride->block_bytes).text,
            stride->source == STRIDE_ROWS ? " of rows" : "");
    print_origin(out, profile, stride->origin);
    fprintf(out, ", and uses %s of them. Every step is to a new %s.",
            readable_count((double)stride->used_bytes).text,
            stride->crosses_pages ? "page" : "cache line");
    if (stride->type)
        fprintf(out, " The step is the size of %s.", stride->type);
    if (stride->source == STRIDE_ROWS)
        fputs(" The step is inferred from the rows that were sampled.", out);
    print_events(out, profile, finding);
}

static void describe_chase(FILE *out, const struct profile *profile, const struct finding *finding)
{
    const struct chase_finding *chase = &finding->chase;
    fputs(chase->is_linked ? "Each load's address comes from the last, over "
                           : "Each access goes through a pointer that was just loaded, over ",
          out);
    if (chase->has_own_blocks)
        fprintf(out, "%s blocks of ", readable_blocks(chase->blocks).text);
    fputs(readable_bytes(chase->has_own_blocks ? chase->node_bytes : chase->bytes).text, out);
    print_origin(out, profile, chase->origin);
    if (chase->has_own_blocks && !chase->blocks.is_exact)
        fputs(" (inferred from the sampled blocks around them)", out);
    if (!chase->is_linked)
        fputs(". They lie in another order than the pointers to them.", out);
    else if (isnan(chase->far_share))
        fputs(". Their order in memory could not be seen.", out);
    else
        fprintf(out, ". %.0f%% of the sampled links lead far away.", 100 * chase->far_share);
    if (chase->module != finding->frame->function->module)
        fprintf(out, " The loads are in %s.", chase->module->name);
    print_events(out, profile, finding);
}

static void describe_refault(FILE *out, const struct profile *profile,
                             const struct refault_finding *refault)
{
    fprintf(out, "%s a block of %s%s %s times and gives it back",
            refault->is_heap ? "Allocates" : "Maps", readable_bytes(refault->size_bytes).text,
            refault->has_one_size ? "" : " on average", readable_blocks(refault->times).text);
    if (refault->sibling_lines)
        fprintf(out, ", like %zu more line%s of this function", refault->sibling_lines,
                refault->sibling_lines == 1 ? "" : "s");
    fprintf(out,
            ", so the kernel provides %s pages anew: %s page faults, %s of all. By that share they "
            "cost %s in the kernel.",
            refault->sibling_lines ? "their" : "its",
            readable_estimate(refault->faults.value,
                              weight_error(refault->faults) / refault->faults.value)
                .text,
            readable_share(refault->fault_share).text, readable_ns(refault->kernel_ns).text);
    print_caller(out, profile, refault->caller);
}

static void describe_churn(FILE *out, const struct profile *profile,
                           const struct churn_finding *churn)
{
    if (churn->is_mostly_realloc)
        fprintf(out, "Calls realloc %s times, for blocks of up to %s.",
                readable_blocks(churn->reallocs).text, readable_bytes(churn->largest_bytes).text);
    else
        fprintf(out, "Allocates %s blocks of %s on average, and frees them within %s.",
                readable_blocks(churn->calls).text, readable_bytes(churn->size_bytes).text,
                readable_ns(churn->lifetime_ns).text);
    fprintf(out, " The allocator spends %s on them.", readable_ns(churn->allocator_ns).text);
    print_caller(out, profile, churn->caller);
}

static void describe_measured_wait(FILE *out, const struct profile *profile,
                                   const struct finding *finding)
{
    fprintf(out, "Is blocked for %s in ", readable_ns(finding->measured_wait.ns).text);
    print_call(out, finding->measured_wait.call);
    /* The reader may compare the share with that of the same line in a report. */
    double whole_ns = finding->measured_wait.ns / finding->share;
    if (whole_ns < 0.95 * profile->series[METRIC_WALL].total.value)
        fprintf(out, " The share is of %s, without the waits for work and for workers.",
                readable_ns(whole_ns).text);
}

static void describe_inferred_wait(FILE *out, const struct profile *profile,
                                   const struct finding *finding)
{
    const struct inferred_wait_finding *wait = &finding->inferred_wait;
    const struct blocking_calls *calls = &wait->candidates;
    fprintf(out, "The program was blocked for %s of %s, in %s wait%s.",
            readable_ns(wait->blocked_ns).text, readable_ns(wait->elapsed_ns).text,
            readable_count((double)wait->waits).text, wait->waits == 1 ? "" : "s");
    size_t first = finding->frame ? 1 : 0;
    if (finding->frame)
        fprintf(out, " The line is inferred, not measured: it calls %s.", calls->items[0].name);
    if (first == calls->count)
        return;
    fputs(finding->frame ? " It may also be" : " It may be", out);
    for (size_t i = first; i < calls->count && i < first + MAX_LISTED_CALLS; i++) {
        fprintf(out, "%s %s at ", i > first ? "," : "", calls->items[i].name);
        print_place(out, profile, calls->items[i].frame);
    }
    fputc('.', out);
}

char *finding_description(const struct profile *profile, const struct finding *finding)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        alloc_fail();
    switch (finding->kind) {
    case FINDING_STRIDE:
        describe_stride(out, profile, finding);
        break;
    case FINDING_POINTER_CHASE:
        describe_chase(out, profile, finding);
        break;
    case FINDING_REFAULT:
        describe_refault(out, profile, &finding->refault);
        break;
    case FINDING_CHURN:
        describe_churn(out, profile, &finding->churn);
        break;
    case FINDING_GROWTH:
        fprintf(out,
                "What it allocates stays live, and rises through the whole run by %s%s a second, "
                "to %s%s.",
                finding->growth.is_exact ? "" : "about ",
                readable_bytes(finding->growth.bytes_per_second).text,
                readable_bytes(finding->growth.live_bytes).text,
                finding->growth.is_exact
                    ? ""
                    : readable_margin(error_of_samples(finding->growth.samples)).text);
        break;
    case FINDING_UNTOUCHED:
        fprintf(out,
                "Asks for %s at once, of which %s became resident. The rest takes address space "
                "and counts against limits, but costs no time.",
                readable_bytes(finding->untouched.asked_bytes).text,
                readable_bytes(finding->untouched.resident_bytes).text);
        break;
    case FINDING_CONTENTION:
        contention_describe(out, profile, &finding->contention);
        break;
    case FINDING_IMBALANCE:
    case FINDING_SERIAL_PHASE:
        imbalance_describe(out, profile, finding);
        break;
    case FINDING_KERNEL:
        fprintf(out, "Spends %s in the kernel, in calls of ", readable_ns(finding->kernel.ns).text);
        print_call(out, finding->kernel.call);
        break;
    case FINDING_MEASURED_WAIT:
        describe_measured_wait(out, profile, finding);
        break;
    case FINDING_INFERRED_WAIT:
        describe_inferred_wait(out, profile, finding);
        break;
    }
    finding_suggest_locks(out, profile, finding);
    if (fclose(out) != 0)
        alloc_fail();
    return text;
}

static const char *stride_advice(const struct stride_finding *stride)
{
    if (stride->can_swap_loops)
        return "Swap the loops, so that the inner one runs along memory, or work in small tiles.";
    if (stride->type || (stride->source == STRIDE_CONSTANT && !stride->crosses_pages))
        return "Keep the fields that this loop uses in an array of their own.";
    return "Reorder the loops or the data, so that each step goes to the next element in memory.";
}

static const char *kernel_advice(const char *call)
{
    static const char *const transfers[] = {"*read*", "*write*", "send*", "recv*", NULL};
    static const char *const locks[] = {"*futex*", "*lll_*", "pthread_*", "sem_*", "*yield", NULL};
    static const char *const starts[] = {"clone*", "*[fF]ork",        "*spawn*",
                                         "exec*",  "pthread_create*", NULL};
    static const char *const listings[] = {"readdir*", "readlink*", NULL};
    if (name_matches(call, starts))
        return "Start fewer threads or processes: keep them, and give each more work.";
    if (name_matches(call, locks))
        return "Take the lock or wake the other thread less often, as by passing work in batches.";
    if (name_matches(call, transfers) && !name_matches(call, listings))
        return "If each call moves little, buffer the data and flush it less often.";
    return "Make the call less often: keep its result, or do more with each one.";
}

static const char *wait_advice(struct library_call call)
{
    if (library_call_matches(call, (const char *const[]){"*sleep*", NULL}))
        return "Wait for the event itself, in place of sleeping for a fixed time.";
    if (call_is_for_lock(call))
        return "Hold the lock for less time, or give each thread data of its own.";
    return "Find what it waits for and make that faster, or do other work meanwhile.";
}

const char *finding_advice(const struct finding *finding)
{
    if (finding->kind != FINDING_INFERRED_WAIT && finding_is_in_installed_code(finding))
        return "This is installed code, so look for an option or an input that avoids it, or tell "
               "its authors.";
    switch (finding->kind) {
    case FINDING_STRIDE:
        return stride_advice(&finding->stride);
    case FINDING_POINTER_CHASE:
        return "Keep the items in one array, in the order in which they are visited, or in a flat "
               "table if they are looked up.";
    case FINDING_REFAULT:
        return "Allocate the buffer once, outside the loop, and use it again.";
    case FINDING_CHURN:
        return finding->churn.is_mostly_realloc
                   ? "Double the capacity each time, or allocate the final size at once."
                   : "Use one object again, reserve its room, or keep it on the stack or in a "
                     "pool.";
    case FINDING_GROWTH:
        return "Unless the program needs all of it, free what it is done with, or put a bound on "
               "the container.";
    case FINDING_UNTOUCHED:
        return "Ask for what is needed, or let it grow on demand.";
    case FINDING_CONTENTION:
        return contention_advice(&finding->contention);
    case FINDING_IMBALANCE:
    case FINDING_SERIAL_PHASE:
        return imbalance_advice(finding);
    case FINDING_KERNEL:
        return kernel_advice(finding->kernel.call.name);
    case FINDING_MEASURED_WAIT:
        return wait_advice(finding->measured_wait.call);
    case FINDING_INFERRED_WAIT:
        break;
    }
    return "Record with PROFINJ_MODE=wall to measure which call waits, and for how long.";
}

static const struct {
    const char *name;
    const char *share_of;
} kinds[] = {
    [FINDING_STRIDE] = {"stride", "CPU"},
    [FINDING_POINTER_CHASE] = {"pointer-chase", "CPU"},
    [FINDING_REFAULT] = {"refault", "CPU"},
    [FINDING_CHURN] = {"churn", "CPU"},
    [FINDING_GROWTH] = {"growth", "memory"},
    [FINDING_UNTOUCHED] = {"untouched", "memory"},
    [FINDING_CONTENTION] = {"contention", "its waiters' time"},
    [FINDING_IMBALANCE] = {"imbalance", "the critical path"},
    [FINDING_SERIAL_PHASE] = {"serial-phase", "the critical path"},
    [FINDING_KERNEL] = {"kernel", "CPU"},
    [FINDING_MEASURED_WAIT] = {"waiting", "wall time"},
    [FINDING_INFERRED_WAIT] = {"waiting", "elapsed time"},
};

const char *finding_kind_name(const struct finding *finding)
{
    return kinds[finding->kind].name;
}

const char *finding_share_of(const struct finding *finding)
{
    return kinds[finding->kind].share_of;
}

/* Empty in a run of one process. */
static char *process_text(const struct profile *profile, const struct finding *finding)
{
    const struct profile_process *process = finding->process;
    if (!process || profile->totals.process_count < 2)
        return xstrdup("");
    AUTO_FREE char *others = finding->process_count > 1
                                 ? xasprintf(" and %zu more", finding->process_count - 1)
                                 : xstrdup("");
    return xasprintf(", in %s (pid %u)%s", process->name, process->dump->header.pid, others);
}

char *finding_title(const struct profile *profile, const struct finding *finding)
{
    const struct frame *frame = finding->frame;
    AUTO_FREE char *process = process_text(profile, finding);
    AUTO_FREE char *cost =
        xasprintf("%.0f%% of %s%s", 100 * finding->share, finding_share_of(finding), process);
    if (!frame)
        return xasprintf("[unknown line]  %s", cost);
    const char *function = symbols_short_name(profile->symbols, frame->function);
    if (frame->file && frame->line)
        return xasprintf("%s:%u  %s  %s", path_base(frame->file), frame->line, function, cost);
    return xasprintf("%s  %s  %s", frame->function->module->name, function, cost);
}
