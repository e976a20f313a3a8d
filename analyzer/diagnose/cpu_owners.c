/*
 * A sample without registers goes to the latest probe with the same stack, or else at the same
 * address. The first sample at an address comes before any probe, so it waits for the end.
 */
#include "analyzer/diagnose/cpu_owners.h"

#include "analyzer/base/alloc.h"
#include "analyzer/memory/heap.h"
#include "analyzer/memory/inheritance.h"
#include "analyzer/profile/samples.h"

enum {
    KEY_ADDRESS,
    KEY_STACK,
    KEY_DEFERRED,
};

struct sample {
    struct origin origin;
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
    struct id_map probe_ids;
    uint32_t in_kernel;
    uint32_t not_examined;
};

struct cpu_owners {
    struct profile *profile;
    struct routines routines;
    struct probe *probes;
    size_t probe_count;
    size_t probe_capacity;
    struct replayed now;
};

/* `repeats` samples rest on one observation, so they do not make it any surer. */
static void charge(struct cpu_owners *owners, const struct sample *sample, uint32_t stack,
                   uint64_t repeats)
{
    struct origin origin = sample->origin;
    origin.stack = stack;
    struct weight weight =
        record_weight(&(struct record){.origin = sample->origin, .amount = sample->ns});
    weight.variance *= 2 * (double)repeats + 1;
    if (sample->ns)
        profile_add(owners->profile, METRIC_CPU_OWNERS, &origin, weight);
}

static uint64_t address_of(const struct cpu_owners *owners, const struct sample *sample)
{
    return owners->now.dump->nodes[sample->origin.stack].address;
}

static bool charge_to_probe(struct cpu_owners *owners, const struct sample *sample)
{
    uint32_t id = id_map_find(&owners->now.probe_ids, sample->origin.stack, KEY_STACK);
    if (!id && !(id = id_map_find(&owners->now.probe_ids, address_of(owners, sample), KEY_ADDRESS)))
        return false;
    struct probe *probe = &owners->probes[id - 1];
    charge(owners, sample, probe->owner, probe->samples);
    if (probe->stack && profile_selects(owners->profile, &sample->origin)) {
        probe->ns += (double)sample->ns;
        probe->samples++;
    }
    return true;
}

static void settle(struct cpu_owners *owners, struct sample *sample)
{
    struct replayed *now = &owners->now;
    if (sample->ns && !charge_to_probe(owners, sample)) {
        if (id_map_find(&now->probe_ids, address_of(owners, sample), KEY_DEFERRED)) {
            charge(owners, sample, now->not_examined, 0);
        } else {
            *ARRAY_PUSH(now->deferred, now->deferred_count, now->deferred_capacity) = *sample;
            id_map_put(&now->probe_ids, address_of(owners, sample), KEY_DEFERRED, 1);
        }
    }
    sample->ns = 0;
}

static void add_probe(struct cpu_owners *owners, const struct sample *sample, struct cursor fields)
{
    struct probe probe;
    if (!probe_init(&probe, &owners->now.finder, &owners->routines, &sample->origin, fields))
        return;
    *ARRAY_PUSH(owners->probes, owners->probe_count, owners->probe_capacity) = probe;
    id_map_put(&owners->now.probe_ids, sample->origin.stack, KEY_STACK, owners->probe_count);
    id_map_put(&owners->now.probe_ids, address_of(owners, sample), KEY_ADDRESS,
               owners->probe_count);
}

static void cpu_owners_record(void *state, const struct record *record)
{
    struct cpu_owners *owners = state;
    if (record->kind == DUMP_THREAD_START) {
        owner_finder_add_thread(&owners->now.finder, record);
        return;
    }
    struct sample *latest = &owners->now.latest[record->origin.thread];
    if (record->kind == DUMP_REGISTERS && latest->ns)
        add_probe(owners, latest, record->fields);
    settle(owners, latest);
    if (record->kind != DUMP_CPU)
        return;
    struct sample sample = {record->origin, record->amount};
    if (!sample.origin.stack ||
        (sample.origin.flags & (DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER)))
        charge(owners, &sample, 0, 0);
    else if (sample.origin.flags & DUMP_SAMPLE_KERNEL)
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
        .in_kernel = profile_label(owners->profile, 0, NODE_LABEL, "[kernel]"),
        .not_examined = profile_label(owners->profile, 0, NODE_LABEL, "[no registers]"),
    };
    owner_finder_init(&owners->now.finder, owners->profile, process);
}

static void cpu_owners_end(void *state, struct profile_process *process)
{
    struct cpu_owners *owners = state;
    struct replayed *now = &owners->now;
    for (size_t i = 0; i < process->dump->thread_count; i++)
        settle(owners, &now->latest[i]);
    for (size_t i = 0; i < now->deferred_count; i++)
        if (!charge_to_probe(owners, &now->deferred[i]))
            charge(owners, &now->deferred[i], now->not_examined, 0);
    charge(owners,
           &(struct sample){{.time_ns = process->end_ns, .flags = DUMP_SAMPLE_REMAINDER},
                            process->unseen_ns},
           0, 0);
    owner_finder_deinit(&now->finder);
    free(now->latest);
    free(now->deferred);
    id_map_deinit(&now->probe_ids);
}

static void *cpu_owners_create(struct profile *profile)
{
    struct cpu_owners *owners = xcalloc(1, sizeof(*owners));
    owners->profile = profile;
    owners->routines.symbols = profile->symbols;
    return owners;
}

static void cpu_owners_destroy(void *state)
{
    struct cpu_owners *owners = state;
    routines_deinit(&owners->routines);
    free(owners->probes);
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

const struct probe *cpu_owners_probes(const struct profile *profile, size_t *count)
{
    const struct cpu_owners *owners = profile_observer(profile, &cpu_owners_observer);
    *count = owners ? owners->probe_count : 0;
    return owners ? owners->probes : NULL;
}
