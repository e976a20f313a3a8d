#include "analyzer/analyses/memory/fault_attribution.h"

#include <math.h>

#include "analyzer/base/alloc.h"

struct pooled_faults {
    struct sample_context context; /* of the first */
    bool is_selected; /* by the filters; such faults are pooled apart from the others */
    struct weight weight;
};

struct fault_account {
    enum loader_stack owner;
    bool is_active;
    double balance;
    /* Since the last RSS snapshot, and not yet in the balance. */
    double pages;
    double span_pages;
    double estimate; /* `pages`, scaled up for the blocks that were not sampled */
};

static void pool_add(struct fault_pool *pool, struct pooled_faults faults)
{
    const struct sample_context *context = &faults.context;
    uint64_t wide = (uint64_t)context->stack << 32 | context->thread;
    uint32_t narrow = (context->region << 18 ^ context->flags) << 1 | faults.is_selected;
    uint32_t id = id_map_find(&pool->ids, wide, narrow);
    if (id && pool->items[id - 1].context.region == context->region) {
        weight_add(&pool->items[id - 1].weight, faults.weight);
        return;
    }
    *ARRAY_PUSH(pool->items, pool->count, pool->capacity) = faults;
    id_map_put(&pool->ids, wide, narrow, pool->count);
}

static void pool_deinit(struct fault_pool *pool)
{
    free(pool->items);
    id_map_deinit(&pool->ids);
    *pool = (struct fault_pool){0};
}

static struct fault_account *account_of(struct fault_attribution *attribution,
                                        enum loader_stack owner)
{
    uint32_t id = id_map_intern(&attribution->account_ids, owner, 0);
    if (id > attribution->account_count)
        ARRAY_PUSH(attribution->accounts, attribution->account_count, attribution->account_capacity)
            ->owner = owner;
    return &attribution->accounts[id - 1];
}

static void activate(struct fault_attribution *attribution, struct fault_account *account)
{
    if (!account->is_active)
        *ARRAY_PUSH(attribution->active, attribution->active_count, attribution->active_capacity) =
            account - attribution->accounts;
    account->is_active = true;
}

void fault_attribution_charge(struct fault_attribution *attribution,
                              const struct sample_context *context, enum loader_stack accessor,
                              enum loader_stack owner, struct weight weight, bool is_inferred)
{
    if (!loader_selects(attribution->loader, context))
        return;
    loader_add_to(attribution->loader, METRIC_FAULT_OWNERS, context, owner, weight);
    if (loader_profile(attribution->loader)->gathered & METRIC_BIT(METRIC_FAULTS))
        stack_pairs_add(&attribution->pairs, accessor, owner, context->flags, weight, is_inferred);
}

void fault_attribution_credit(struct fault_attribution *attribution,
                              const struct page_growth *growth)
{
    struct fault_account *account = account_of(attribution, growth->stack);
    if (growth->may_be_older) {
        account->balance += growth->pages * growth->weight;
        return;
    }
    account->pages += growth->pages;
    account->span_pages += growth->span_pages;
    account->estimate += growth->pages * growth->weight;
    activate(attribution, account);
}

void fault_attribution_debit(struct fault_attribution *attribution, enum loader_stack owner,
                             double faults)
{
    account_of(attribution, owner)->balance -= faults;
}

static int by_span_pages(const void *left, const void *right, void *accounts)
{
    const struct fault_account *all = accounts;
    return COMPARE(all[*(const uint32_t *)right].span_pages,
                   all[*(const uint32_t *)left].span_pages);
}

static int by_balance(const void *left, const void *right, void *accounts)
{
    const struct fault_account *all = accounts;
    return COMPARE(all[*(const uint32_t *)right].balance, all[*(const uint32_t *)left].balance);
}

static int by_faults(const void *left, const void *right)
{
    const struct pooled_faults *a = left, *b = right;
    return COMPARE(b->weight.value, a->weight.value);
}

static void sort_active(struct fault_attribution *attribution,
                        int (*compare)(const void *, const void *, void *))
{
    if (attribution->active_count)
        qsort_r(attribution->active, attribution->active_count, sizeof(*attribution->active),
                compare, attribution->accounts);
}

/*
 * Adds the pages that became resident to the balances. If there are more pages than faults, some
 * faults brought in several. The excess is put down to huge pages where they explain it, and the
 * rest is spread evenly.
 */
static void add_growth_to_balances(struct fault_attribution *attribution, double faults)
{
    double pages = 0;
    for (size_t i = 0; i < attribution->active_count; i++)
        pages += attribution->accounts[attribution->active[i]].pages;
    sort_active(attribution, by_span_pages);
    double pages_in_span = (double)DUMP_HUGE_PAGE / loader_page_size(attribution->loader);
    for (size_t i = 0; i < attribution->active_count; i++) {
        struct fault_account *account = &attribution->accounts[attribution->active[i]];
        double saved = account->span_pages - account->span_pages / pages_in_span;
        if (saved > 0 && pages - faults > saved / 2) {
            account->estimate *= 1 - saved / account->pages;
            pages -= saved;
        }
    }
    for (size_t i = 0; i < attribution->active_count; i++) {
        struct fault_account *account = &attribution->accounts[attribution->active[i]];
        account->balance += account->estimate * (pages > faults ? faults / pages : 1);
    }
}

/* Charges `count` of the pooled faults to an owner. The count of samples goes with them. */
static void charge_part(struct fault_attribution *attribution, struct pooled_faults *faults,
                        enum loader_stack owner, double count)
{
    struct weight whole = faults->weight;
    struct weight part = {count, whole.variance * count / whole.value, .samples = whole.samples};
    faults->weight =
        (struct weight){whole.value - count, whole.variance - part.variance, .samples = 0};
    fault_attribution_charge(attribution, &faults->context, loader_stack_of(faults->context.stack),
                             owner, part, true);
}

/* Charges a pool's faults to the active accounts. What they have no credit for stays in it. */
static void match(struct fault_attribution *attribution, struct fault_pool *pool)
{
    if (!pool->count)
        return;
    qsort(pool->items, pool->count, sizeof(*pool->items), by_faults);
    sort_active(attribution, by_balance);
    size_t i = 0;
    for (size_t next = 0; i < pool->count && next < attribution->active_count;) {
        struct pooled_faults *faults = &pool->items[i];
        struct fault_account *account = &attribution->accounts[attribution->active[next]];
        double amount = fmin(faults->weight.value, rint(account->balance));
        if (amount <= 0)
            break;
        account->balance -= amount;
        charge_part(attribution, faults, account->owner, amount);
        i += faults->weight.value <= 0;
        next += rint(account->balance) <= 0;
    }
    attribution->has_credit = i == pool->count || pool->items[i].weight.value <= 0;
}

/*
 * A fault record is written after the RSS snapshot of its tick, or some ticks later, so the credit
 * for it may be there already.
 */
void fault_attribution_add(struct fault_attribution *attribution,
                           const struct sample_context *accessor, struct weight weight)
{
    bool is_selected = loader_selects(attribution->loader, accessor);
    pool_add(&attribution->recent, (struct pooled_faults){*accessor, is_selected, weight});
    if (attribution->has_credit)
        match(attribution, &attribution->recent);
}

static void guess_or_defer(struct fault_attribution *attribution)
{
    for (size_t i = 0; i < attribution->recent.count; i++) {
        struct pooled_faults *faults = &attribution->recent.items[i];
        while (faults->weight.value > 0) {
            double amount = faults->weight.value;
            enum loader_stack owner = fault_hints_take(&attribution->hints, &amount);
            if (!owner)
                break;
            attribution->inferred += amount;
            charge_part(attribution, faults,
                        loader_label(attribution->loader, owner, NODE_STATE, INFERRED_OWNER),
                        amount);
        }
        if (faults->weight.value > 0)
            pool_add(&attribution->unexplained, *faults);
    }
    pool_deinit(&attribution->recent);
}

void fault_attribution_settle(struct fault_attribution *attribution, uint64_t faults)
{
    add_growth_to_balances(attribution,
                           fmax((double)faults - (double)attribution->faults_at_rss_snapshot, 0));
    attribution->faults_at_rss_snapshot = faults;
    attribution->has_credit = true;
    match(attribution, &attribution->recent);
    guess_or_defer(attribution);

    /* An account that was credited stays active for one more interval. */
    size_t kept = 0;
    for (size_t i = 0; i < attribution->active_count; i++) {
        struct fault_account *account = &attribution->accounts[attribution->active[i]];
        account->is_active = account->pages > 0;
        account->pages = account->span_pages = account->estimate = 0;
        if (account->is_active)
            attribution->active[kept++] = attribution->active[i];
    }
    attribution->active_count = kept;
    /* The library holds faults back until a tick shows where they are taken. */
    if (attribution->has_new_record)
        fault_hints_age(&attribution->hints);
    attribution->has_new_record = false;
}

void fault_attribution_close(struct fault_attribution *attribution, enum loader_stack unknown)
{
    add_growth_to_balances(attribution, INFINITY);
    match(attribution, &attribution->recent);
    guess_or_defer(attribution);
    for (size_t i = 0; i < attribution->account_count; i++)
        activate(attribution, &attribution->accounts[i]);
    match(attribution, &attribution->unexplained);
    for (size_t i = 0; i < attribution->unexplained.count; i++) {
        const struct pooled_faults *faults = &attribution->unexplained.items[i];
        if (faults->weight.value > 0)
            fault_attribution_charge(attribution, &faults->context,
                                     loader_stack_of(faults->context.stack), unknown,
                                     faults->weight, false);
    }
    stack_pairs_resolve(&attribution->pairs, attribution->loader, METRIC_FAULTS,
                        METRIC_FAULT_OWNERS);
    fault_hints_deinit(&attribution->hints);
    pool_deinit(&attribution->unexplained);
    id_map_deinit(&attribution->account_ids);
    free(attribution->accounts);
    free(attribution->active);
    *attribution = (struct fault_attribution){.loader = attribution->loader,
                                              .pairs = attribution->pairs,
                                              .hints = attribution->hints,
                                              .inferred = attribution->inferred};
}
