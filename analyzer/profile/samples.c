#include "analyzer/profile/samples.h"

#include <math.h>
#include <stdio.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"

/* A wait that spans more buckets than this is cut into this many pieces. */
enum {
    MAX_WAIT_PIECES = 512
};

static const char *const system_call_names[] = {
#include "system_call_names.inc"
};

struct weight record_weight(const struct record *record)
{
    double amount = (double)record->amount;
    bool is_measured = record->context.flags & DUMP_SAMPLE_STARTUP ||
                       (!record_is_sample(record) && record->context.stack == 0);
    /* One unit in `amount` was picked: weight_of_sample(1, 1 / amount). */
    return (struct weight){amount, is_measured ? 0 : amount * (amount - 1),
                           record_is_sample(record)};
}

/* Short threads borrow their stack from one sample, so they are no surer than a whole interval. */
static struct weight time_weight(const struct profile *profile, const struct record *record)
{
    struct weight weight = record_weight(record);
    uint32_t hz = profile->loader->process->dump->header.hz;
    if (weight.samples == 0 && weight.variance > 0 && hz)
        weight.variance = weight.value * fmax(weight.value, 1e9 / hz);
    return weight;
}

/* So that a total agrees with the kernel's, what no thread accounted for counts as well. */
static void add_unrecorded(struct profile *profile, enum metric metric,
                           const struct profile_process *process, uint64_t amount)
{
    if (amount)
        loader_add(profile, metric, &(struct sample_context){.time_ns = process->end_ns},
                   (struct weight){.value = (double)amount});
}

static void cpu_record(void *profile, const struct record *record)
{
    loader_add(profile, METRIC_CPU, &record->context, time_weight(profile, record));
}

static void cpu_end(void *profile, struct profile_process *process)
{
    add_unrecorded(profile, METRIC_CPU, process, process->unrecorded_ns);
}

const struct observer cpu_observer = {
    .kinds = KIND_BIT(DUMP_CPU), .takes_any_order = true, .record = cpu_record, .end = cpu_end};

static void faults_record(void *profile, const struct record *record)
{
    loader_add(profile, METRIC_FAULTS, &record->context, record_weight(record));
}

static void faults_end(void *profile, struct profile_process *process)
{
    add_unrecorded(profile, METRIC_FAULTS, process, process->unrecorded_faults);
}

const struct observer faults_observer = {.kinds = KIND_BIT(DUMP_FAULT),
                                         .takes_any_order = true,
                                         .record = faults_record,
                                         .end = faults_end};

static uint32_t wait_stack(struct profile *profile, const struct record *record)
{
    char name[64];
    uint64_t number = record->wait.system_call;
    if (record->wait.reason == DUMP_WAIT_RUNNABLE)
        snprintf(name, sizeof(name), WAIT_LABEL, "for a CPU");
    else if (record->wait.reason == DUMP_WAIT_BLOCKED)
        snprintf(name, sizeof(name), WAIT_LABEL, "outside a system call");
    else if (record->wait.reason != DUMP_WAIT_SYSTEM_CALL)
        snprintf(name, sizeof(name), WAIT_LABEL, "unknown");
    else if (number < ARRAY_LENGTH(system_call_names) && system_call_names[number])
        snprintf(name, sizeof(name), WAIT_LABEL, system_call_names[number]);
    else
        snprintf(name, sizeof(name), WAIT_PREFIX "system call %u]", (unsigned)number);
    return loader_label(profile, record->context.stack, NODE_STATE, name);
}

/* The part of a wait from `start` to `end`, both counted back from its end. */
static struct weight wait_piece(const struct record *record, uint64_t start, uint64_t end)
{
    double length = (double)record->amount, samples = fmin((double)record->wait.samples, 1e15);
    double value = (double)(start - end);
    return (struct weight){value, value * length / fmax(samples, 1),
                           (uint64_t)(ceil(samples * ((double)start / length)) -
                                      ceil(samples * ((double)end / length)))};
}

/* One record may stand for minutes of waiting, so it is cut to the window and to the buckets. */
static void add_wait(struct profile *profile, const struct record *record)
{
    const struct filter *filter = &profile->query.filter;
    uint64_t last = record->context.time_ns;
    if (record->amount == 0 || last < filter->from_ns)
        return;
    /* These count back from the wait's end. */
    uint64_t start = record->amount;
    if (filter->from_ns && start > last - filter->from_ns)
        start = last - filter->from_ns;
    uint64_t end = filter->to_ns && last > filter->to_ns ? last - filter->to_ns : 0;
    struct sample_context context = record->context;
    context.stack = wait_stack(profile, record);
    uint64_t bucket_ns = profile->bucket_ns;
    uint64_t least = start / MAX_WAIT_PIECES;
    while (end < start) {
        context.time_ns = last - end;
        uint64_t next = start;
        if (bucket_ns > 1 && context.time_ns >= bucket_ns) {
            uint64_t step = context.time_ns % bucket_ns + 1;
            next = end + (step > least || bucket_ns > least ? step : least);
            next = next < start && next <= last ? next : start;
        }
        loader_add(profile, METRIC_WALL, &context, wait_piece(record, next, end));
        end = next;
    }
}

static void wall_record(void *profile, const struct record *record)
{
    if (record->kind == DUMP_WAIT)
        add_wait(profile, record);
    else if (record->context.thread != 0) /* the wall sampler has no thread of the program */
        loader_add(profile, METRIC_WALL, &record->context, time_weight(profile, record));
}

const struct observer wall_observer = {.kinds = KIND_BIT(DUMP_CPU) | KIND_BIT(DUMP_WAIT),
                                       .takes_any_order = true,
                                       .record = wall_record};
