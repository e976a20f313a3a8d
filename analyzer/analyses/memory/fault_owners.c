#include "analyzer/analyses/memory/fault_owners.h"

#include "analyzer/analyses/memory/fault_attribution.h"
#include "analyzer/analyses/memory/inheritance.h"
#include "analyzer/analyses/memory/owner_finder.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/samples.h"

struct fault_owners {
    struct fault_attribution attribution;
    double total; /* unfiltered */

    /* Of the process being replayed. */
    struct owner_finder finder;
    struct rss_snapshot_record last_rss_snapshot;
};

static void charge(struct fault_owners *owners, const struct sample_context *accessor,
                   enum loader_stack owner, struct weight weight, bool is_inferred)
{
    fault_attribution_charge(&owners->attribution, accessor, loader_stack_of(accessor->stack),
                             owner, weight, is_inferred);
}

/* Faults of the start-up and of the profiler are charged to those, whoever owns the memory. */
static void charge_to_label(struct fault_owners *owners, const struct record *record)
{
    struct sample_context context = record->context;
    enum loader_stack label =
        loader_label(owners->attribution.loader, 0, NODE_LABEL,
                     context.flags & DUMP_SAMPLE_STARTUP ? "[startup]" : "[profiler]");
    context.flags &= ~(DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER);
    fault_attribution_charge(&owners->attribution, &context, label, label, record_weight(record),
                             false);
}

static void read_fault(struct fault_owners *owners, const struct record *record)
{
    const struct sample_context *accessor = &record->context;
    struct weight weight = record_weight(record);
    owners->total += weight.value;
    if (accessor->flags & (DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER)) {
        charge_to_label(owners, record);
        return;
    }
    owners->attribution.has_new_record = true;
    if (record->fault.address) {
        struct owner owner = owner_at(&owners->finder, accessor, record->fault.address);
        if (owner.account)
            fault_attribution_debit(&owners->attribution, owner.account, weight.value);
        owners->attribution.inferred += owner.is_inferred ? weight.value : 0;
        charge(owners, accessor, owner.stack, weight, owner.is_inferred);
    } else if (accessor->flags & DUMP_SAMPLE_MAJOR) {
        charge(owners, accessor, owners->finder.unknown, weight, false);
    } else if (record_is_sample(record) && owner_allocating(&owners->finder, accessor)) {
        enum dump_stack owner = owner_allocating(&owners->finder, accessor);
        fault_hints_debit(&owners->attribution.hints, owner, weight.value);
        charge(owners, accessor, loader_stack_of(owner), weight, false);
    } else if (weight.value > 0) {
        fault_attribution_add(&owners->attribution, accessor, weight);
    }
}

static void pages_became_resident(void *attribution, struct memory_event event)
{
    fault_attribution_credit(attribution, event.growth);
}

static void credit_area(struct fault_owners *owners, enum loader_stack owner, uint64_t before,
                        uint64_t now)
{
    double pages = (double)(now - before) / loader_page_size(owners->attribution.loader);
    if (now > before)
        fault_attribution_credit(&owners->attribution,
                                 &(struct page_growth){owner, pages, .weight = 1});
}

static void read_rss_snapshot(struct fault_owners *owners, struct rss_snapshot_record rss_snapshot)
{
    const struct rss_snapshot_record *last = &owners->last_rss_snapshot;
    /* What is resident at a forked child's first RSS snapshot may be inherited. */
    if (last->faults || !(owners->finder.process->dump->header.flags & DUMP_FORKED)) {
        credit_area(owners, owners->finder.thread_stack, last->stacks, rss_snapshot.stacks);
        credit_area(owners, owners->finder.program_data, last->program_data,
                    rss_snapshot.program_data);
    }
    double file_bytes = (double)rss_snapshot.shared - (double)last->shared;
    fault_hints_add_file_pages(&owners->attribution.hints,
                               file_bytes / loader_page_size(owners->attribution.loader));
    fault_attribution_settle(&owners->attribution, rss_snapshot.faults);
    owners->last_rss_snapshot = rss_snapshot;
}

static void fault_owners_record(void *state, const struct record *record)
{
    struct fault_owners *owners = state;
    if (record->kind == DUMP_FAULT)
        read_fault(owners, record);
    else if (record->kind == DUMP_RSS_SNAPSHOT)
        read_rss_snapshot(owners, record->rss_snapshot);
    else
        owner_finder_add_thread(&owners->finder, record);
}

static void fault_owners_begin(void *state, struct profile_process *process)
{
    struct fault_owners *owners = state;
    owner_finder_init(&owners->finder, owners->attribution.loader, process);
    owners->last_rss_snapshot = (struct rss_snapshot_record){0};
}

static void fault_owners_end(void *state, struct profile_process *process)
{
    struct fault_owners *owners = state;
    if (process->unrecorded_faults) {
        struct sample_context context = {.time_ns = process->end_ns};
        fault_attribution_add(&owners->attribution, &context,
                              (struct weight){.value = (double)process->unrecorded_faults});
    }
    fault_attribution_close(&owners->attribution, owners->finder.unknown);
    owner_finder_deinit(&owners->finder);
}

static void *fault_owners_create(struct loader *loader)
{
    struct fault_owners *owners = xcalloc(1, sizeof(*owners));
    owners->attribution.loader = loader;
    fault_hints_subscribe(&owners->attribution.hints, loader);
    memory_subscribe(loader, PAGES_BECAME_RESIDENT, pages_became_resident, &owners->attribution);
    return owners;
}

static void fault_owners_destroy(void *state)
{
    stack_pairs_deinit(&((struct fault_owners *)state)->attribution.pairs);
    free(state);
}

const struct observer fault_owners_observer = {
    .kinds = KIND_BIT(DUMP_FAULT) | KIND_BIT(DUMP_RSS_SNAPSHOT) | KIND_BIT(DUMP_THREAD_START),
    .needs = {&residency_observer, &inheritance_observer},
    .create = fault_owners_create,
    .begin = fault_owners_begin,
    .record = fault_owners_record,
    .end = fault_owners_end,
    .destroy = fault_owners_destroy,
};

struct stack_pair *fault_pairs(const struct profile *profile, enum row_key by, bool user_code,
                               size_t *count)
{
    const struct fault_owners *owners = profile_observer(profile, &fault_owners_observer);
    *count = 0;
    return owners ? stack_pairs_group(&owners->attribution.pairs, profile, by, user_code, count)
                  : NULL;
}

double fault_owners_inferred_share(const struct profile *profile)
{
    const struct fault_owners *owners = profile_observer(profile, &fault_owners_observer);
    return owners && owners->total > 0 ? owners->attribution.inferred / owners->total : 0;
}
