/* For each thread and process: what the kernel counted, and how much of it the samples cover. */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"
#include "analyzer/profile/samples.h"
#include "preload/common/compiler.h"

/* Recording was paused or resumed. */
struct toggle {
    uint64_t time_ns;
    bool is_recording;
};

struct accounting {
    struct loader *loader;
    struct id_map truncation_ids;
    size_t truncation_capacity;
    uint64_t latest_end_ns;

    /* Of the process being replayed. */
    struct profile_process *process;
    struct usage recorded; /* in all its records */
    uint64_t status_ns;    /* the time of process.status */
    struct usage at_begin; /* of a partial dump: in its first status */
    uint64_t at_begin_ns;
    struct toggle *toggles;
    size_t toggle_count;
    size_t toggle_capacity;
};

static void *accounting_create(struct loader *loader)
{
    struct accounting *accounting = xcalloc(1, sizeof(*accounting));
    accounting->loader = loader;
    return accounting;
}

static void accounting_destroy(void *state)
{
    struct accounting *accounting = state;
    id_map_deinit(&accounting->truncation_ids);
    free(accounting->toggles);
    free(accounting);
}

static void accounting_begin(void *state, struct profile_process *process)
{
    struct accounting *accounting = state;
    accounting->process = process;
    accounting->recorded = (struct usage){0};
    accounting->status_ns = 0;
    accounting->at_begin = (struct usage){0};
    accounting->at_begin_ns = DUMP_NEVER;
    accounting->toggle_count = 0;
}

static void count_stack(struct accounting *accounting, const struct sample_context *context,
                        uint64_t samples)
{
    struct profile *profile = accounting->loader->profile;
    struct stack_counts *counts = &accounting->process->stacks;
    if (context->stack == 0)
        return;
    const struct module *module = stacks_truncated_in(accounting->loader, context->stack);
    if (!module) {
        *(context->flags & DUMP_SAMPLE_RECOVERED ? &counts->recovered : &counts->whole) += samples;
        return;
    }
    counts->truncated += samples;
    uint32_t id = id_map_intern(&accounting->truncation_ids, module->id, 0);
    if (id > profile->truncation_count)
        *ARRAY_PUSH(profile->truncations, profile->truncation_count,
                    accounting->truncation_capacity) =
            (struct profile_truncation){.module = module};
    profile->truncations[id - 1].samples += samples;
}

static void usage_add_record(struct usage *usage, const struct record *record)
{
    uint32_t flags = record->context.flags;
    if (record->kind == DUMP_CPU)
        *(flags & DUMP_SAMPLE_KERNEL ? &usage->kernel_ns : &usage->user_ns) += record->amount;
    else
        *(flags & DUMP_SAMPLE_MAJOR ? &usage->major_faults : &usage->minor_faults) +=
            record->amount;
}

static struct profile_thread *thread_of(const struct accounting *accounting, uint32_t index)
{
    return &accounting->loader->profile->threads[accounting->process->first_thread + index];
}

static void count_cpu(struct accounting *accounting, const struct record *record)
{
    const struct sample_context *context = &record->context;
    struct profile_thread *thread = thread_of(accounting, context->thread);
    thread->cpu_ns += record->amount;
    if (context->flags & DUMP_SAMPLE_STARTUP) {
        accounting->process->startup_ns += record->amount;
        return;
    }
    if (context->flags & DUMP_SAMPLE_PROFILER ||
        stacks_ends_in_profiler(accounting->loader, loader_stack_of(context->stack)))
        accounting->process->profiler_ns += record->amount;
    else if (context->stack == 0)
        thread->unsampled_ns += record->amount;
    else if (!record_is_sample(record))
        thread->guessed_ns += record->amount;
    if (!record_is_sample(record))
        return;
    thread->sampled_ns += record->amount;
    thread->late_ns += context->flags & DUMP_SAMPLE_LATE ? record->amount : 0;
    thread->cpu_samples++;
    count_stack(accounting, context, 1);
}

static void count_fault(struct profile_process *process, const struct record *record)
{
    if (record->context.flags & DUMP_SAMPLE_COUNTED)
        process->counted_faults += record->amount;
    else if (record->fault.address)
        process->event_faults += record->amount;
}

static void add_toggle(struct accounting *accounting, struct toggle toggle)
{
    *ARRAY_PUSH(accounting->toggles, accounting->toggle_count, accounting->toggle_capacity) =
        toggle;
}

static int toggle_compare(const void *left, const void *right)
{
    const struct toggle *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->is_recording, b->is_recording);
}

static void count_pauses(struct accounting *accounting, struct profile_process *process)
{
    add_toggle(accounting, (struct toggle){process->end_ns, true});
    const struct toggle *toggles = accounting->toggles;
    qsort(accounting->toggles, accounting->toggle_count, sizeof(*toggles), toggle_compare);
    for (size_t i = 1; i < accounting->toggle_count; i++) {
        uint64_t from_ns = MAX(toggles[i - 1].time_ns, process->dump->begin_ns);
        if (!toggles[i - 1].is_recording)
            process->paused_ns += SATURATING_SUB(toggles[i].time_ns, from_ns);
    }
}

static void accounting_record(void *state, const struct record *record)
{
    struct accounting *accounting = state;
    struct profile_process *process = accounting->process;
    switch (record->kind) {
    case DUMP_CPU:
        count_cpu(accounting, record);
        usage_add_record(&accounting->recorded, record);
        break;
    case DUMP_FAULT:
        count_fault(process, record);
        usage_add_record(&accounting->recorded, record);
        break;
    case DUMP_WAIT:
        thread_of(accounting, record->context.thread)->wait_ns += record->amount;
        count_stack(accounting, &record->context, record->wait.samples);
        break;
    case DUMP_STATUS:
        if (record->context.time_ns >= process->dump->begin_ns &&
            record->context.time_ns < accounting->at_begin_ns) {
            accounting->at_begin = USAGE_OF(record->status);
            accounting->at_begin_ns = record->context.time_ns;
        }
        if (record->context.time_ns >= accounting->status_ns) {
            process->status = (struct process_status){
                .usage = USAGE_OF(record->status), .peak_resident = record->status.peak_resident};
            accounting->status_ns = record->context.time_ns;
        }
        break;
    default:
        add_toggle(accounting,
                   (struct toggle){record->context.time_ns, record->recording.is_on != 0});
        break;
    }
}

static struct usage usage_since(struct usage usage, struct usage earlier)
{
    return (struct usage){
        SATURATING_SUB(usage.user_ns, earlier.user_ns),
        SATURATING_SUB(usage.kernel_ns, earlier.kernel_ns),
        SATURATING_SUB(usage.minor_faults, earlier.minor_faults),
        SATURATING_SUB(usage.major_faults, earlier.major_faults),
        SATURATING_SUB(usage.voluntary_switches, earlier.voluntary_switches),
        SATURATING_SUB(usage.involuntary_switches, earlier.involuntary_switches),
    };
}

/* Compares the kernel's figures in the process's last status with the sum of its records. */
static void reconcile(struct profile_process *process, const struct usage *recorded)
{
    const struct dump_header *header = &process->dump->header;
    struct usage *usage = &process->status.usage;
    if (header->end == DUMP_END_NONE || header->stop != DUMP_STOP_NONE ||
        dump_is_partial(process->dump)) {
        /* There was no final status, so the records may have gone on after the last one. */
        uint64_t later_ns = SATURATING_SUB(usage_cpu_ns(recorded), usage_cpu_ns(usage));
        uint64_t kernel_ns = SATURATING_SUB(recorded->kernel_ns, usage->kernel_ns);
        kernel_ns = kernel_ns < later_ns ? kernel_ns : later_ns;
        usage->kernel_ns += kernel_ns;
        usage->user_ns += later_ns - kernel_ns;
        usage->minor_faults += SATURATING_SUB(recorded->minor_faults, usage->minor_faults);
        usage->major_faults += SATURATING_SUB(recorded->major_faults, usage->major_faults);
    }
    process->recorded_ns = usage_cpu_ns(recorded);
    if (header->flags & DUMP_WINDOWED)
        return;
    if (process->metrics & METRIC_BIT(METRIC_CPU))
        process->unrecorded_ns = SATURATING_SUB(usage_cpu_ns(usage), usage_cpu_ns(recorded));
    if (process->metrics & METRIC_BIT(METRIC_FAULTS))
        process->unrecorded_faults = SATURATING_SUB(usage_faults(usage), usage_faults(recorded));
}

static void add_to_totals(struct accounting *accounting, const struct profile_process *process)
{
    struct profile_totals *totals = &accounting->loader->profile->totals;
    const struct usage *usage = &process->status.usage;
    totals->usage.user_ns += usage->user_ns;
    totals->usage.kernel_ns += usage->kernel_ns;
    totals->usage.minor_faults += usage->minor_faults;
    totals->usage.major_faults += usage->major_faults;
    totals->usage.voluntary_switches += usage->voluntary_switches;
    totals->usage.involuntary_switches += usage->involuntary_switches;
    totals->peak_resident += SATURATING_SUB(process->status.peak_resident, totals->peak_resident);
    /* Processes come oldest first. The gap between two runs that are merged does not count. */
    accounting->latest_end_ns += SATURATING_SUB(process->dump->begin_ns, accounting->latest_end_ns);
    uint64_t beyond = SATURATING_SUB(process->end_ns, accounting->latest_end_ns);
    accounting->latest_end_ns += beyond;
    totals->elapsed_ns += beyond;
    totals->process_count++;
    totals->thread_count += process->dump->thread_count - 1;
}

static void accounting_end(void *state, struct profile_process *process)
{
    struct accounting *accounting = state;
    count_pauses(accounting, process);
    if (dump_is_partial(process->dump))
        process->status.usage = usage_since(process->status.usage, accounting->at_begin);
    reconcile(process, &accounting->recorded);
    for (size_t i = 0; i < process->dump->thread_count; i++) {
        struct profile_thread *thread = thread_of(accounting, i);
        if (thread->facts->end_ns != DUMP_NEVER &&
            thread->facts->start_ns >= process->dump->begin_ns)
            thread->cpu_ns = thread->facts->cpu_ns;
    }
    add_to_totals(accounting, process);
}

static int truncation_compare(const void *left, const void *right)
{
    const struct profile_truncation *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(a->module->id, b->module->id);
}

static void accounting_finish(void *state)
{
    struct profile *profile = ((struct accounting *)state)->loader->profile;
    if (profile->truncation_count)
        qsort(profile->truncations, profile->truncation_count, sizeof(*profile->truncations),
              truncation_compare);
}

const struct observer accounting_observer = {
    .kinds = KIND_BIT(DUMP_CPU) | KIND_BIT(DUMP_WAIT) | KIND_BIT(DUMP_FAULT) |
             KIND_BIT(DUMP_STATUS) | KIND_BIT(DUMP_RECORDING),
    .takes_any_order = true,
    .create = accounting_create,
    .begin = accounting_begin,
    .record = accounting_record,
    .end = accounting_end,
    .finish = accounting_finish,
    .destroy = accounting_destroy,
};
