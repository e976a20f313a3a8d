/* The books of each thread and process: what the kernel counted, and what the samples cover. */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"
#include "analyzer/profile/samples.h"

struct toggle {
    uint64_t time_ns;
    bool is_recording;
};

struct accounts {
    struct profile *profile;
    struct id_map break_ids;
    size_t break_capacity;
    uint64_t latest_end_ns;

    /* Of the process being replayed. */
    struct profile_process *process;
    struct usage recorded; /* in all its records */
    uint64_t status_ns;    /* the time of process.status */
    struct toggle *toggles;
    size_t toggle_count;
    size_t toggle_capacity;
};

static void *accounts_create(struct profile *profile)
{
    struct accounts *accounts = xcalloc(1, sizeof(*accounts));
    accounts->profile = profile;
    return accounts;
}

static void accounts_destroy(void *state)
{
    struct accounts *accounts = state;
    id_map_deinit(&accounts->break_ids);
    free(accounts->toggles);
    free(accounts);
}

static void accounts_begin(void *state, struct profile_process *process)
{
    struct accounts *accounts = state;
    accounts->process = process;
    accounts->recorded = (struct usage){0};
    accounts->status_ns = 0;
    accounts->toggle_count = 0;
}

static void count_stack(struct accounts *accounts, const struct origin *origin, uint64_t samples)
{
    struct profile *profile = accounts->profile;
    struct stack_counts *counts = &accounts->process->stacks;
    if (origin->stack == 0)
        return;
    const struct module *module = stacks_break(profile, origin->stack);
    if (!module) {
        *(origin->flags & DUMP_SAMPLE_RECOVERED ? &counts->recovered : &counts->whole) += samples;
        return;
    }
    counts->truncated += samples;
    uint32_t id = id_map_find(&accounts->break_ids, module->id, 0);
    if (!id) {
        ARRAY_PUSH(profile->breaks, profile->break_count, accounts->break_capacity)->module =
            module;
        id = profile->break_count;
        id_map_put(&accounts->break_ids, module->id, 0, id);
    }
    profile->breaks[id - 1].samples += samples;
}

static void usage_add_record(struct usage *usage, const struct record *record)
{
    uint32_t flags = record->origin.flags;
    if (record->kind == DUMP_CPU)
        *(flags & DUMP_SAMPLE_KERNEL ? &usage->kernel_ns : &usage->user_ns) += record->amount;
    else
        *(flags & DUMP_SAMPLE_MAJOR ? &usage->major_faults : &usage->minor_faults) +=
            record->amount;
}

static struct profile_thread *thread_of(const struct accounts *accounts, uint32_t index)
{
    return &accounts->profile->threads[accounts->process->first_thread + index];
}

static void count_cpu(struct accounts *accounts, const struct record *record)
{
    const struct origin *origin = &record->origin;
    struct profile_thread *thread = thread_of(accounts, origin->thread);
    thread->cpu_ns += record->amount;
    if (origin->flags & DUMP_SAMPLE_STARTUP) {
        accounts->process->startup_ns += record->amount;
        return;
    }
    if (origin->flags & DUMP_SAMPLE_PROFILER ||
        stacks_ends_in_profiler(accounts->profile, origin->stack))
        accounts->process->profiler_ns += record->amount;
    else if (origin->stack == 0)
        thread->unsampled_ns += record->amount;
    else if (!record_is_sample(record))
        thread->guessed_ns += record->amount;
    if (!record_is_sample(record))
        return;
    thread->sampled_ns += record->amount;
    thread->late_ns += origin->flags & DUMP_SAMPLE_LATE ? record->amount : 0;
    thread->cpu_samples++;
    count_stack(accounts, origin, 1);
}

static void count_fault(struct profile_process *process, const struct record *record)
{
    if (record->origin.flags & DUMP_SAMPLE_COUNTED)
        process->counted_faults += record->amount;
    else if (record->address)
        process->event_faults += record->amount;
}

static void add_toggle(struct accounts *accounts, struct toggle toggle)
{
    *ARRAY_PUSH(accounts->toggles, accounts->toggle_count, accounts->toggle_capacity) = toggle;
}

static int toggle_compare(const void *left, const void *right)
{
    const struct toggle *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->is_recording, b->is_recording);
}

static void count_pauses(struct accounts *accounts, struct profile_process *process)
{
    add_toggle(accounts, (struct toggle){process->end_ns, true});
    const struct toggle *toggles = accounts->toggles;
    qsort(accounts->toggles, accounts->toggle_count, sizeof(*toggles), toggle_compare);
    for (size_t i = 1; i < accounts->toggle_count; i++) {
        if (!toggles[i - 1].is_recording)
            process->paused_ns += toggles[i].time_ns - toggles[i - 1].time_ns;
    }
}

static void accounts_record(void *state, const struct record *record)
{
    struct accounts *accounts = state;
    struct profile_process *process = accounts->process;
    switch (record->kind) {
    case DUMP_CPU:
        count_cpu(accounts, record);
        usage_add_record(&accounts->recorded, record);
        break;
    case DUMP_FAULT:
        count_fault(process, record);
        usage_add_record(&accounts->recorded, record);
        break;
    case DUMP_WAIT:
        thread_of(accounts, record->origin.thread)->wait_ns += record->amount;
        count_stack(accounts, &record->origin, record->wait.samples);
        break;
    case DUMP_STATUS:
        if (record->origin.time_ns >= accounts->status_ns) {
            process->status = record->status;
            accounts->status_ns = record->origin.time_ns;
        }
        break;
    default:
        add_toggle(accounts, (struct toggle){record->origin.time_ns, record->amount != 0});
        break;
    }
}

static uint64_t excess(uint64_t amount, uint64_t over)
{
    return amount > over ? amount - over : 0;
}

/* Compares the kernel's last word on the process with the sum of its records. */
static void balance(struct profile_process *process, const struct usage *recorded)
{
    const struct dump_header *header = &process->dump->header;
    struct usage *usage = &process->status.usage;
    if (header->end == DUMP_END_NONE || header->stop != DUMP_STOP_NONE) {
        /* The records went on after that word, if there was one. */
        uint64_t later_ns = excess(usage_cpu_ns(recorded), usage_cpu_ns(usage));
        uint64_t kernel_ns = excess(recorded->kernel_ns, usage->kernel_ns);
        kernel_ns = kernel_ns < later_ns ? kernel_ns : later_ns;
        usage->kernel_ns += kernel_ns;
        usage->user_ns += later_ns - kernel_ns;
        usage->minor_faults += excess(recorded->minor_faults, usage->minor_faults);
        usage->major_faults += excess(recorded->major_faults, usage->major_faults);
    }
    process->recorded_ns = usage_cpu_ns(recorded);
    if (header->flags & DUMP_WINDOWED)
        return;
    if (process->metrics & METRIC_BIT(METRIC_CPU))
        process->unseen_ns = excess(usage_cpu_ns(usage), usage_cpu_ns(recorded));
    if (process->metrics & METRIC_BIT(METRIC_FAULTS))
        process->unseen_faults = excess(usage_faults(usage), usage_faults(recorded));
}

static void add_to_totals(struct accounts *accounts, const struct profile_process *process)
{
    struct profile_totals *totals = &accounts->profile->totals;
    const struct usage *usage = &process->status.usage;
    totals->usage.user_ns += usage->user_ns;
    totals->usage.kernel_ns += usage->kernel_ns;
    totals->usage.minor_faults += usage->minor_faults;
    totals->usage.major_faults += usage->major_faults;
    totals->usage.voluntary_switches += usage->voluntary_switches;
    totals->usage.involuntary_switches += usage->involuntary_switches;
    totals->peak_resident += excess(process->status.peak_resident, totals->peak_resident);
    /* Processes come oldest first. The gap between two runs that are merged does not count. */
    accounts->latest_end_ns += excess(process->start_ns, accounts->latest_end_ns);
    uint64_t beyond = excess(process->end_ns, accounts->latest_end_ns);
    accounts->latest_end_ns += beyond;
    totals->elapsed_ns += beyond;
    totals->process_count++;
    totals->thread_count += process->dump->thread_count - 1;
}

static void accounts_end(void *state, struct profile_process *process)
{
    struct accounts *accounts = state;
    count_pauses(accounts, process);
    balance(process, &accounts->recorded);
    for (size_t i = 0; i < process->dump->thread_count; i++) {
        struct profile_thread *thread = thread_of(accounts, i);
        if (thread->facts->end_ns != DUMP_NEVER)
            thread->cpu_ns = thread->facts->cpu_ns;
    }
    add_to_totals(accounts, process);
}

static int break_compare(const void *left, const void *right)
{
    const struct profile_break *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : COMPARE(a->module->id, b->module->id);
}

static void accounts_finish(void *state)
{
    struct profile *profile = ((struct accounts *)state)->profile;
    if (profile->break_count)
        qsort(profile->breaks, profile->break_count, sizeof(*profile->breaks), break_compare);
}

const struct observer accounts_observer = {
    .kinds = KIND_BIT(DUMP_CPU) | KIND_BIT(DUMP_WAIT) | KIND_BIT(DUMP_FAULT) |
             KIND_BIT(DUMP_STATUS) | KIND_BIT(DUMP_RECORDING),
    .takes_any_order = true,
    .create = accounts_create,
    .begin = accounts_begin,
    .record = accounts_record,
    .end = accounts_end,
    .finish = accounts_finish,
    .destroy = accounts_destroy,
};
