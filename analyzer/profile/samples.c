#include "analyzer/profile/samples.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"
#include "preload/common/compiler.h"

/* A wait that spans more buckets than this is cut into this many pieces. */
enum {
    MAX_WAIT_PIECES = 512
};

/* About the least time that a page fault takes. */
enum {
    FAULT_NS = 500
};

struct weight record_weight(const struct record *record)
{
    double amount = (double)record->amount;
    bool is_measured = record->context.flags & DUMP_SAMPLE_STARTUP ||
                       (!record_is_sample(record) && record->context.stack == 0);
    /* One unit in `amount` was picked: weight_of_sample(1, 1 / amount). */
    return (struct weight){amount, is_measured ? 0 : amount * (amount - 1),
                           .samples = record_is_sample(record)};
}

/* Time with a guessed stack rests on another sample, so its error is at least one interval. */
static struct weight time_weight(const struct loader *loader, const struct record *record)
{
    struct weight weight = record_weight(record);
    weight.biased = record->context.flags & DUMP_SAMPLE_BIASED ? weight.value : 0;
    uint32_t hz = loader->process->dump->header.hz;
    if (weight.samples == 0 && weight.variance > 0 && hz)
        weight.variance = weight.value * fmax(weight.value, 1e9 / hz);
    return weight;
}

/* What no thread recorded is added too, so that the total agrees with the kernel's. */
static void add_unrecorded(struct loader *loader, enum metric metric,
                           const struct profile_process *process, uint64_t amount)
{
    if (amount)
        loader_add(loader, metric, &(struct sample_context){.time_ns = process->last_record_ns},
                   (struct weight){.value = (double)amount});
}

/* Wall mode takes CPU samples too, for the time that threads run. */
bool cpu_is_in_dump(const struct dump *dump)
{
    return dump->header.modes & (DUMP_MODE_CPU | DUMP_MODE_WALL);
}

static void cpu_record(void *loader, const struct record *record)
{
    loader_add(loader, METRIC_CPU, &record->context, time_weight(loader, record));
}

static void cpu_end(void *loader, struct profile_process *process)
{
    add_unrecorded(loader, METRIC_CPU, process, process->unrecorded_ns);
}

const struct observer cpu_observer = {
    .kinds = KIND_BIT(DUMP_CPU), .takes_any_order = true, .record = cpu_record, .end = cpu_end};

static void faults_record(void *loader, const struct record *record)
{
    const struct sample_context *context = &record->context;
    struct weight weight = record_weight(record);
    enum loader_stack stack = loader_stack_of(context->stack);
    if (context->flags & DUMP_SAMPLE_COUNTED && !context->stack) {
        stack = loader_label(loader, 0, NODE_LABEL, UNPLACED_LABEL);
    } else if (context->flags & DUMP_SAMPLE_COUNTED && !record_is_sample(record)) {
        /* A guessed stack rests on one tick, which stands for as many faults as fit in it. */
        double tick_ns = ((struct loader *)loader)->process->dump->header.kernel_tick_ns;
        weight.variance = weight.value * fmax(weight.value, tick_ns / FAULT_NS);
    }
    loader_add_to(loader, METRIC_FAULTS, context, stack, weight);
}

static void faults_end(void *loader, struct profile_process *process)
{
    add_unrecorded(loader, METRIC_FAULTS, process, process->unrecorded_faults);
}

const struct observer faults_observer = {.kinds = KIND_BIT(DUMP_FAULT),
                                         .takes_any_order = true,
                                         .record = faults_record,
                                         .end = faults_end};

static char *wait_name(const struct arch *arch, const struct record *record)
{
    uint64_t number = record->wait.system_call;
    if (record->wait.reason == DUMP_WAIT_RUNNABLE)
        return xstrdup("for a CPU");
    if (record->context.flags & DUMP_SAMPLE_GIL)
        return xstrdup("for the GIL");
    if (record->wait.reason == DUMP_WAIT_BLOCKED)
        return xstrdup("outside a system call");
    if (record->wait.reason != DUMP_WAIT_SYSTEM_CALL)
        return xstrdup("unknown");
    const char *name = arch->system_call_name(number);
    return name ? xstrdup(name) : xasprintf("system call %u", (unsigned)number);
}

static enum loader_stack wait_stack(struct loader *loader, const struct record *record)
{
    struct profile *profile = loader->profile;
    const struct arch *arch = loader->process->dump->arch;
    uint64_t call = record->context.flags & DUMP_SAMPLE_GIL ? UINT64_MAX : record->wait.system_call;
    uint32_t id = id_map_intern(&loader->wait_ids, call,
                                (uint32_t)arch->elf_machine << 16 | (uint16_t)record->wait.reason);
    if (id > profile->wait_count) {
        char *name = wait_name(arch, record);
        AUTO_FREE char *label = xasprintf("[waiting: %s]", name);
        const struct location *state = symbols_placeholder(profile->symbols, label);
        *ARRAY_PUSH(profile->waits, profile->wait_count, loader->wait_capacity) =
            (struct profile_wait){state->frames[0].function->name, name};
    }
    return loader_label(loader, loader_stack_of(record->context.stack), NODE_STATE,
                        profile->waits[id - 1].state);
}

/* The part of a wait from `start` to `end`, both counted back from its end. */
static struct weight wait_piece(const struct record *record, uint64_t start, uint64_t end)
{
    double length = (double)record->amount, samples = fmin((double)record->wait.samples, 1e15);
    double value = (double)(start - end);
    return (struct weight){value, value * length / fmax(samples, 1),
                           .samples = (uint64_t)(ceil(samples * ((double)start / length)) -
                                                 ceil(samples * ((double)end / length)))};
}

/* One record may stand for minutes of waiting, so it is cut to a window and to the buckets. */
static void add_wait(struct loader *loader, const struct record *record, uint64_t from_ns,
                     uint64_t to_ns)
{
    uint64_t last = record->context.time_ns;
    if (record->amount == 0 || last < from_ns)
        return;
    /* These count back from the wait's end. */
    uint64_t start = record->amount;
    if (from_ns && start > last - from_ns)
        start = last - from_ns;
    uint64_t end = last > to_ns ? last - to_ns : 0;
    struct sample_context context = record->context;
    context.flags |= record->wait.reason == DUMP_WAIT_RUNNABLE ? SAMPLE_RUNNABLE : 0;
    enum loader_stack stack = wait_stack(loader, record);
    uint64_t bucket_ns = loader->profile->bucket_ns;
    uint64_t least = start / MAX_WAIT_PIECES;
    while (end < start) {
        context.time_ns = last - end;
        uint64_t next = start;
        if (bucket_ns > 1 && context.time_ns >= bucket_ns) {
            uint64_t step = context.time_ns % bucket_ns + 1;
            next = end + (step > least || bucket_ns > least ? step : least);
            next = next < start && next <= last ? next : start;
        }
        loader_add_to(loader, METRIC_WALL, &context, stack, wait_piece(record, next, end));
        end = next;
    }
}

/* A wait is written at the poll after its end, which on average is half an interval later. */
static void add_wait_in_slow_calls(struct loader *loader, struct record wait, uint64_t from_ns,
                                   uint64_t to_ns)
{
    const struct slow_calls *calls = &loader->slow_calls;
    struct sample_context *context = &wait.context;
    uint32_t hz = loader->process->dump->header.hz;
    context->time_ns = SATURATING_SUB(context->time_ns, hz ? 500000000 / hz : 0);
    uint64_t start_ns = SATURATING_SUB(context->time_ns, wait.amount);
    for (size_t i = slow_calls_search(calls, context->thread, start_ns); i < calls->count; i++) {
        const struct slow_call *call = &calls->items[i];
        if (call->thread != context->thread || call->start_ns > context->time_ns)
            break;
        add_wait(loader, &wait, MAX(from_ns, call->start_ns), MIN(to_ns, call->end_ns));
    }
}

static void add_wait_record(struct loader *loader, const struct record *record)
{
    const struct filter *filter = &loader->profile->query.filter;
    uint64_t from_ns = profile_begin_ns(loader->profile), to_ns = filter_end_ns(filter);
    if (filter->slower_than_ns)
        add_wait_in_slow_calls(loader, *record, from_ns, to_ns);
    else
        add_wait(loader, record, from_ns, to_ns);
}

static void wall_record(void *loader, const struct record *record)
{
    if (record->kind == DUMP_WAIT)
        add_wait_record(loader, record);
    else if (record->context.thread != 0) /* thread 0 is the library's own wall sampler */
        loader_add(loader, METRIC_WALL, &record->context, time_weight(loader, record));
}

const struct observer wall_observer = {.kinds = KIND_BIT(DUMP_CPU) | KIND_BIT(DUMP_WAIT),
                                       .takes_any_order = true,
                                       .record = wall_record};
