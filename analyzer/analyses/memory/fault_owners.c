#include "analyzer/analyses/memory/fault_owners.h"

#include "analyzer/analyses/memory/fault_attribution.h"
#include "analyzer/analyses/memory/fault_hints.h"
#include "analyzer/analyses/memory/inheritance.h"
#include "analyzer/analyses/memory/owner_finder.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/samples.h"

/* A warning says so when more than this share of the owners is inferred. */
static const double doubtful_share = 0.1;

struct fault_owners {
    struct loader *loader;
    struct profile *profile;
    struct stack_pairs pairs;
    double total; /* this and the next are of whole processes, unfiltered */
    double inferred;

    /* Of the process being replayed. */
    struct owner_finder finder;
    struct fault_attribution attribution;
    struct fault_hints hints;
    struct rss_snapshot_record last_rss_snapshot;
};

static void charge_pair(struct fault_owners *owners, const struct sample_context *context,
                        enum loader_stack accessor, enum loader_stack owner, struct weight weight,
                        bool is_inferred)
{
    if (!loader_selects(owners->loader, context))
        return;
    loader_add_to(owners->loader, METRIC_FAULT_OWNERS, context, owner, weight);
    if (owners->profile->gathered & METRIC_BIT(METRIC_FAULTS))
        stack_pairs_add(&owners->pairs, accessor, owner, context->flags, weight, is_inferred);
}

static void charge(struct fault_owners *owners, const struct sample_context *accessor,
                   enum loader_stack owner, struct weight weight, bool is_inferred)
{
    charge_pair(owners, accessor, loader_stack_of(accessor->stack), owner, weight, is_inferred);
}

static void charge_from_ledger(void *state, const struct sample_context *accessor,
                               enum loader_stack owner, struct weight weight)
{
    struct fault_owners *owners = state;
    charge(owners, accessor, owner ? owner : owners->finder.unknown, weight, owner != 0);
}

static enum loader_stack guess_for_ledger(void *state, double *faults)
{
    struct fault_owners *owners = state;
    enum loader_stack owner = fault_hints_take(&owners->hints, owners->loader, faults);
    if (!owner)
        return 0;
    owners->inferred += *faults;
    return loader_label(owners->loader, owner, NODE_STATE, INFERRED_OWNER);
}

/* The faults of the start-up and of the profiler are their own, whatever the memory. */
static void charge_to_label(struct fault_owners *owners, const struct record *record)
{
    struct sample_context context = record->context;
    enum loader_stack label =
        loader_label(owners->loader, 0, NODE_LABEL,
                     context.flags & DUMP_SAMPLE_STARTUP ? "[startup]" : "[profiler]");
    context.flags &= ~(DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER);
    charge_pair(owners, &context, label, label, record_weight(record), false);
}

static void read_fault(struct fault_owners *owners, const struct record *record)
{
    const struct sample_context *accessor = &record->context;
    struct weight weight = record_weight(record);
    owners->total += weight.value;
    if (accessor->flags & (DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER)) {
        charge_to_label(owners, record);
    } else if (record->fault.address) {
        struct owner owner = owner_at(&owners->finder, accessor, record->fault.address);
        if (owner.account)
            fault_attribution_debit(&owners->attribution, owner.account, weight.value);
        owners->inferred += owner.is_inferred ? weight.value : 0;
        charge(owners, accessor, owner.stack, weight, owner.is_inferred);
    } else if (accessor->flags & DUMP_SAMPLE_MAJOR) {
        charge(owners, accessor, owners->finder.unknown, weight, false);
    } else if (record_is_sample(record) && owner_allocating(&owners->finder, accessor)) {
        enum dump_stack owner = owner_allocating(&owners->finder, accessor);
        fault_hints_debit(&owners->hints, owner, weight.value);
        charge(owners, accessor, loader_stack_of(owner), weight, false);
    } else if (weight.value > 0) {
        fault_attribution_add(&owners->attribution, accessor,
                              loader_selects(owners->loader, accessor), weight);
    }
}

static void credit(void *state, const struct page_growth *page_growth)
{
    fault_attribution_credit(&((struct fault_owners *)state)->attribution, page_growth);
}

static void credit_area(struct fault_owners *owners, enum loader_stack owner, uint64_t before,
                        uint64_t now)
{
    if (now > before)
        credit(owners,
               &(struct page_growth){owner, (double)(now - before) / DUMP_PAGE, .weight = 1});
}

static void read_rss_snapshot(struct fault_owners *owners, struct rss_snapshot_record rss_snapshot)
{
    const struct rss_snapshot_record *last = &owners->last_rss_snapshot;
    /* What a child has at its first survey, it may have inherited. */
    if (last->faults || !(owners->finder.process->dump->header.flags & DUMP_FORKED)) {
        credit_area(owners, owners->finder.thread_stack, last->stacks, rss_snapshot.stacks);
        credit_area(owners, owners->finder.program_data, last->program_data,
                    rss_snapshot.program_data);
    }
    fault_hints_add_file_pages(&owners->hints,
                               ((double)rss_snapshot.shared - (double)last->shared) / DUMP_PAGE);
    fault_attribution_settle(&owners->attribution, rss_snapshot.faults);
    fault_hints_age(&owners->hints);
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
    owner_finder_init(&owners->finder, owners->loader, process);
    owners->last_rss_snapshot = (struct rss_snapshot_record){0};
}

static void fault_owners_end(void *state, struct profile_process *process)
{
    struct fault_owners *owners = state;
    if (process->unrecorded_faults) {
        struct sample_context context = {.time_ns = process->end_ns};
        fault_attribution_add(&owners->attribution, &context,
                              loader_selects(owners->loader, &context),
                              (struct weight){.value = (double)process->unrecorded_faults});
    }
    fault_attribution_close(&owners->attribution);
    stack_pairs_resolve(&owners->pairs, owners->loader, METRIC_FAULTS, METRIC_FAULT_OWNERS);
    fault_hints_deinit(&owners->hints);
    owner_finder_deinit(&owners->finder);
}

static void fault_owners_finish(void *state)
{
    struct fault_owners *owners = state;
    if (owners->profile->query.required & METRIC_BIT(METRIC_FAULT_OWNERS) &&
        owners->inferred > doubtful_share * owners->total)
        warnings_add(&owners->profile->warnings, "inferred-owners",
                     "the owners of %.0f%% of the faults are inferred from blocks that are near in "
                     "address or in time; PROFINJ_HEAP=exact and perf events measure them",
                     100 * owners->inferred / owners->total);
}

static void *fault_owners_create(struct loader *loader)
{
    struct profile *profile = loader_profile(loader);
    struct fault_owners *owners = xcalloc(1, sizeof(*owners));
    owners->loader = loader;
    owners->profile = profile;
    owners->attribution = (struct fault_attribution){
        .state = owners, .charge = charge_from_ledger, .guess = guess_for_ledger};
    fault_hints_listen(&owners->hints, profile_observer(profile, &heap_observer));
    residency_listen(profile_observer(profile, &residency_observer),
                     (struct growth_listener){owners, credit});
    return owners;
}

static void fault_owners_destroy(void *state)
{
    stack_pairs_deinit(&((struct fault_owners *)state)->pairs);
    free(state);
}

const struct observer fault_owners_observer = {
    .kinds = KIND_BIT(DUMP_FAULT) | KIND_BIT(DUMP_RSS_SNAPSHOT) | KIND_BIT(DUMP_THREAD_START),
    .needs = {&residency_observer, &inheritance_observer},
    .create = fault_owners_create,
    .begin = fault_owners_begin,
    .record = fault_owners_record,
    .end = fault_owners_end,
    .finish = fault_owners_finish,
    .destroy = fault_owners_destroy,
};

struct stack_pair *fault_pairs(const struct profile *profile, enum row_key by, bool user_code,
                               size_t *count)
{
    const struct fault_owners *owners = profile_observer(profile, &fault_owners_observer);
    *count = 0;
    return owners ? stack_pairs_group(&owners->pairs, profile, by, user_code, count) : NULL;
}
