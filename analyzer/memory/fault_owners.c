#include "analyzer/base/alloc.h"
#include "analyzer/memory/fault_hints.h"
#include "analyzer/memory/fault_ledger.h"
#include "analyzer/memory/fault_pair_set.h"
#include "analyzer/memory/inheritance.h"
#include "analyzer/memory/owner_finder.h"
#include "analyzer/profile/samples.h"

/* A warning says so when more than this share of the owners is inferred. */
static const double doubtful_share = 0.1;

struct fault_owners {
    struct profile *profile;
    struct fault_pair_set pairs; /* of profile.nodes */
    double total;                /* this and the next are of whole processes, unfiltered */
    double inferred;

    /* Of the process being replayed. */
    struct owner_finder finder;
    struct fault_ledger ledger;
    struct fault_hints hints;
    struct fault_pair_set stack_pairs; /* of the dump's stacks */
    struct survey last_survey;
};

static void charge(struct fault_owners *owners, const struct origin *toucher, uint32_t owner,
                   struct weight weight, bool is_inferred)
{
    if (!profile_selects(owners->profile, toucher))
        return;
    struct origin origin = *toucher;
    origin.stack = owner;
    profile_add(owners->profile, METRIC_FAULT_OWNERS, &origin, weight);

    if (!(owners->profile->gathered & METRIC_BIT(METRIC_FAULTS)))
        return;
    struct fault_pair pair = {
        .toucher = toucher->stack,
        .owner = owner,
        .inferred = is_inferred ? weight.value : 0,
        .kernel = toucher->flags & DUMP_SAMPLE_KERNEL ? weight.value : 0,
    };
    *(toucher->flags & DUMP_SAMPLE_MAJOR ? &pair.major : &pair.minor) = weight;
    fault_pair_set_add(&owners->stack_pairs, pair.toucher, pair.owner, &pair);
}

static void charge_from_ledger(void *state, const struct origin *toucher, uint32_t owner,
                               struct weight weight)
{
    struct fault_owners *owners = state;
    charge(owners, toucher, owner ? owner : owners->finder.unknown, weight, owner != 0);
}

static uint32_t guess_for_ledger(void *state, double *faults)
{
    struct fault_owners *owners = state;
    uint32_t owner = fault_hints_take(&owners->hints, owners->profile, faults);
    if (!owner)
        return 0;
    owners->inferred += *faults;
    return profile_label(owners->profile, owner, NODE_STATE, INFERRED_OWNER);
}

/* The faults of the start-up and of the profiler are their own, whatever the memory. */
static void charge_to_label(struct fault_owners *owners, const struct record *record)
{
    struct origin origin = record->origin;
    origin.stack = profile_label(owners->profile, 0, NODE_LABEL,
                                 origin.flags & DUMP_SAMPLE_STARTUP ? "[startup]" : "[profiler]");
    origin.flags &= ~(DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER);
    charge(owners, &origin, origin.stack, record_weight(record), false);
}

static void read_fault(struct fault_owners *owners, const struct record *record)
{
    const struct origin *toucher = &record->origin;
    struct weight weight = record_weight(record);
    owners->total += weight.value;
    if (toucher->flags & (DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER)) {
        charge_to_label(owners, record);
    } else if (record->address) {
        struct owner owner = owner_at(&owners->finder, toucher, record->address);
        if (owner.account)
            fault_ledger_debit(&owners->ledger, owner.account, weight.value);
        owners->inferred += owner.is_inferred ? weight.value : 0;
        charge(owners, toucher, owner.stack, weight, owner.is_inferred);
    } else if (toucher->flags & DUMP_SAMPLE_MAJOR) {
        charge(owners, toucher, owners->finder.unknown, weight, false);
    } else if (record_is_sample(record) && owner_allocating(&owners->finder, toucher)) {
        uint32_t owner = owner_allocating(&owners->finder, toucher);
        fault_hints_debit(&owners->hints, owner, weight.value);
        charge(owners, toucher, owner, weight, false);
    } else if (weight.value > 0) {
        fault_ledger_add(&owners->ledger, toucher, profile_selects(owners->profile, toucher),
                         weight);
    }
}

static void credit(void *state, const struct growth *growth)
{
    fault_ledger_credit(&((struct fault_owners *)state)->ledger, growth);
}

static void credit_area(struct fault_owners *owners, uint32_t owner, uint64_t before, uint64_t now)
{
    if (now > before)
        credit(owners, &(struct growth){owner, (double)(now - before) / DUMP_PAGE, .weight = 1});
}

static void read_survey(struct fault_owners *owners, struct survey survey)
{
    const struct survey *last = &owners->last_survey;
    /* What a child has at its first survey, it may have inherited. */
    if (last->faults || !(owners->finder.process->dump->header.flags & DUMP_FORKED)) {
        credit_area(owners, owners->finder.thread_stack, last->stacks, survey.stacks);
        credit_area(owners, owners->finder.program_data, last->program_data, survey.program_data);
    }
    fault_hints_add_file_pages(&owners->hints,
                               ((double)survey.shared - (double)last->shared) / DUMP_PAGE);
    fault_ledger_settle(&owners->ledger, survey.faults);
    fault_hints_age(&owners->hints);
    owners->last_survey = survey;
}

static void fault_owners_record(void *state, const struct record *record)
{
    struct fault_owners *owners = state;
    if (record->kind == DUMP_FAULT)
        read_fault(owners, record);
    else if (record->kind == DUMP_SURVEY)
        read_survey(owners, survey_decode(record));
    else
        owner_finder_add_thread(&owners->finder, record);
}

static void fault_owners_begin(void *state, struct profile_process *process)
{
    struct fault_owners *owners = state;
    owner_finder_init(&owners->finder, owners->profile, process);
    owners->last_survey = (struct survey){0};
}

static void fault_owners_end(void *state, struct profile_process *process)
{
    struct fault_owners *owners = state;
    if (process->unseen_faults) {
        struct origin origin = {.time_ns = process->end_ns};
        fault_ledger_add(&owners->ledger, &origin, profile_selects(owners->profile, &origin),
                         (struct weight){.value = (double)process->unseen_faults});
    }
    fault_ledger_close(&owners->ledger);
    for (size_t i = 0; i < owners->stack_pairs.count; i++) {
        struct fault_pair pair = owners->stack_pairs.items[i];
        if (profile_stack_pair(owners->profile, &pair.toucher, &pair.owner))
            fault_pair_set_add(&owners->pairs, pair.toucher, pair.owner, &pair);
    }
    fault_pair_set_deinit(&owners->stack_pairs);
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

static void *fault_owners_create(struct profile *profile)
{
    struct fault_owners *owners = xcalloc(1, sizeof(*owners));
    owners->profile = profile;
    owners->ledger = (struct fault_ledger){
        .state = owners, .charge = charge_from_ledger, .guess = guess_for_ledger};
    fault_hints_listen(&owners->hints, profile_observer(profile, &heap_observer));
    residency_listen(profile_observer(profile, &residency_observer),
                     (struct growth_listener){owners, credit});
    return owners;
}

static void fault_owners_destroy(void *state)
{
    fault_pair_set_deinit(&((struct fault_owners *)state)->pairs);
    free(state);
}

const struct observer fault_owners_observer = {
    .kinds = KIND_BIT(DUMP_FAULT) | KIND_BIT(DUMP_SURVEY) | KIND_BIT(DUMP_THREAD_START),
    .needs = {&residency_observer, &inheritance_observer},
    .create = fault_owners_create,
    .begin = fault_owners_begin,
    .record = fault_owners_record,
    .end = fault_owners_end,
    .finish = fault_owners_finish,
    .destroy = fault_owners_destroy,
};

const struct fault_pair_set *fault_owners_pairs(const struct profile *profile)
{
    const struct fault_owners *owners = profile_observer(profile, &fault_owners_observer);
    return owners ? &owners->pairs : NULL;
}
