/*
 * A CPU sample without registers is charged like the latest register sample with the same stack, or
 * else at the same address. The first sample at an address comes before any register sample, so it
 * is deferred to the end of the process.
 */
#include "analyzer/analyses/diagnose/cpu_owners.h"

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/analyses/memory/inheritance.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/samples.h"

enum {
    KEY_ADDRESS,
    KEY_STACK,
    KEY_DEFERRED,
};

struct sample {
    struct sample_context context;
    uint64_t ns; /* 0 where there is none */
};

/* Of the process being replayed. */
struct replayed {
    const struct dump *dump;
    struct owner_finder finder;
    struct sample *latest; /* for each thread: not charged yet, since its registers may follow */
    struct sample *deferred;
    size_t deferred_count;
    size_t deferred_capacity;
    struct id_map register_sample_ids;
    enum loader_stack in_kernel;
    enum loader_stack not_examined;
};

struct cpu_owners {
    struct loader *loader;
    struct cfg_cache cfg_cache;
    struct register_sample *register_samples;
    size_t register_sample_count;
    size_t register_sample_capacity;
    struct replayed now;
};

/* `repeats` earlier samples share this one's register sample, which raises the variance. */
static void charge(struct cpu_owners *owners, const struct sample *sample, enum loader_stack stack,
                   uint64_t repeats)
{
    struct weight weight =
        record_weight(&(struct record){.context = sample->context, .amount = sample->ns});
    weight.variance *= 2 * (double)repeats + 1;
    if (sample->ns)
        loader_add_to(owners->loader, METRIC_CPU_OWNERS, &sample->context, stack, weight);
}

static uint64_t address_of(const struct cpu_owners *owners, const struct sample *sample)
{
    return owners->now.dump->nodes[sample->context.stack].address;
}

static bool charge_to_register_sample(struct cpu_owners *owners, const struct sample *sample)
{
    uint32_t id = id_map_find(&owners->now.register_sample_ids, sample->context.stack, KEY_STACK);
    if (!id && !(id = id_map_find(&owners->now.register_sample_ids, address_of(owners, sample),
                                  KEY_ADDRESS)))
        return false;
    struct register_sample *register_sample = &owners->register_samples[id - 1];
    charge(owners, sample, register_sample->owner, register_sample->samples);
    if (register_sample->stack && loader_selects(owners->loader, &sample->context)) {
        register_sample->ns += (double)sample->ns;
        register_sample->samples++;
    }
    return true;
}

static void settle(struct cpu_owners *owners, struct sample *sample)
{
    struct replayed *now = &owners->now;
    if (sample->ns && !charge_to_register_sample(owners, sample)) {
        if (id_map_find(&now->register_sample_ids, address_of(owners, sample), KEY_DEFERRED)) {
            charge(owners, sample, now->not_examined, 0);
        } else {
            *ARRAY_PUSH(now->deferred, now->deferred_count, now->deferred_capacity) = *sample;
            id_map_put(&now->register_sample_ids, address_of(owners, sample), KEY_DEFERRED, 1);
        }
    }
    sample->ns = 0;
}

static void add_register_sample(struct cpu_owners *owners, const struct sample *sample,
                                const struct registers_record *fields)
{
    struct register_sample register_sample;
    if (!register_sample_init(&register_sample, &owners->now.finder, &owners->cfg_cache,
                              &sample->context, fields))
        return;
    *ARRAY_PUSH(owners->register_samples, owners->register_sample_count,
                owners->register_sample_capacity) = register_sample;
    id_map_put(&owners->now.register_sample_ids, sample->context.stack, KEY_STACK,
               owners->register_sample_count);
    id_map_put(&owners->now.register_sample_ids, address_of(owners, sample), KEY_ADDRESS,
               owners->register_sample_count);
}

static void cpu_owners_record(void *state, const struct record *record)
{
    struct cpu_owners *owners = state;
    if (record->kind == DUMP_THREAD_START) {
        owner_finder_add_thread(&owners->now.finder, record);
        return;
    }
    struct sample *latest = &owners->now.latest[record->context.thread];
    if (record->kind == DUMP_REGISTERS && latest->ns)
        add_register_sample(owners, latest, &record->registers);
    settle(owners, latest);
    if (record->kind != DUMP_CPU)
        return;
    struct sample sample = {record->context, record->amount};
    if (!sample.context.stack ||
        (sample.context.flags & (DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER)))
        charge(owners, &sample, 0, 0);
    else if (sample.context.flags & DUMP_SAMPLE_KERNEL)
        charge(owners, &sample, owners->now.in_kernel, 0);
    else
        *latest = sample;
}

static void cpu_owners_begin(void *state, struct profile_process *process)
{
    struct cpu_owners *owners = state;
    owners->now = (struct replayed){
        .dump = process->dump,
        .latest = xcalloc(process->dump->thread_count, sizeof(struct sample)),
        .in_kernel = loader_label(owners->loader, 0, NODE_LABEL, "[kernel]"),
        .not_examined = loader_label(owners->loader, 0, NODE_LABEL, "[no registers]"),
    };
    owner_finder_init(&owners->now.finder, owners->loader, process);
}

static void cpu_owners_end(void *state, struct profile_process *process)
{
    struct cpu_owners *owners = state;
    struct replayed *now = &owners->now;
    for (size_t i = 0; i < process->dump->thread_count; i++)
        settle(owners, &now->latest[i]);
    for (size_t i = 0; i < now->deferred_count; i++)
        if (!charge_to_register_sample(owners, &now->deferred[i]))
            charge(owners, &now->deferred[i], now->not_examined, 0);
    charge(owners,
           &(struct sample){{.time_ns = process->end_ns, .flags = DUMP_SAMPLE_REMAINDER},
                            process->unrecorded_ns},
           0, 0);
    owner_finder_deinit(&now->finder);
    free(now->latest);
    free(now->deferred);
    id_map_deinit(&now->register_sample_ids);
}

static void *cpu_owners_create(struct loader *loader)
{
    struct cpu_owners *owners = xcalloc(1, sizeof(*owners));
    owners->loader = loader;
    owners->cfg_cache.symbols = loader_profile(loader)->symbols;
    return owners;
}

static void cpu_owners_destroy(void *state)
{
    struct cpu_owners *owners = state;
    cfg_cache_deinit(&owners->cfg_cache);
    free(owners->register_samples);
    free(owners);
}

const struct observer cpu_owners_observer = {
    .kinds = KIND_BIT(DUMP_CPU) | KIND_BIT(DUMP_REGISTERS) | KIND_BIT(DUMP_THREAD_START),
    .needs = {&inheritance_observer},
    .create = cpu_owners_create,
    .begin = cpu_owners_begin,
    .record = cpu_owners_record,
    .end = cpu_owners_end,
    .destroy = cpu_owners_destroy,
};

const struct register_sample *cpu_owners_register_samples(const struct profile *profile,
                                                          size_t *count)
{
    const struct cpu_owners *owners = profile_observer(profile, &cpu_owners_observer);
    *count = owners ? owners->register_sample_count : 0;
    return owners ? owners->register_samples : NULL;
}
