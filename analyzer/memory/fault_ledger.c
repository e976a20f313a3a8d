#include "analyzer/memory/fault_ledger.h"

#include <math.h>

#include "analyzer/base/alloc.h"

enum {
    PAGES_IN_SPAN = DUMP_HUGE_PAGE / DUMP_PAGE
};

struct pooled_faults {
    struct origin origin; /* of the first */
    bool is_selected;
    struct weight weight;
};

struct fault_account {
    uint32_t owner;
    bool is_active;
    double balance;
    /* Since the last survey, and not yet in the balance. */
    double pages;
    double span_pages;
    double estimate; /* of the pages of all that those stand for */
};

static void pool_add(struct fault_pool *pool, struct pooled_faults faults)
{
    const struct origin *origin = &faults.origin;
    uint64_t wide = (uint64_t)origin->stack << 32 | origin->thread;
    uint32_t narrow = (origin->region << 18 ^ origin->flags) << 1 | faults.is_selected;
    uint32_t id = id_map_find(&pool->ids, wide, narrow);
    if (id && pool->items[id - 1].origin.region == origin->region) {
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

static struct fault_account *account_of(struct fault_ledger *ledger, uint32_t owner)
{
    uint32_t id = id_map_find(&ledger->account_ids, owner, 0);
    if (!id) {
        ARRAY_PUSH(ledger->accounts, ledger->account_count, ledger->account_capacity)->owner =
            owner;
        id = ledger->account_count;
        id_map_put(&ledger->account_ids, owner, 0, id);
    }
    return &ledger->accounts[id - 1];
}

static void activate(struct fault_ledger *ledger, struct fault_account *account)
{
    if (!account->is_active)
        *ARRAY_PUSH(ledger->active, ledger->active_count, ledger->active_capacity) =
            account - ledger->accounts;
    account->is_active = true;
}

void fault_ledger_credit(struct fault_ledger *ledger, const struct growth *growth)
{
    struct fault_account *account = account_of(ledger, growth->stack);
    if (growth->is_overdue) {
        account->balance += growth->pages * growth->weight;
        return;
    }
    account->pages += growth->pages;
    account->span_pages += growth->span_pages;
    account->estimate += growth->pages * growth->weight;
    activate(ledger, account);
}

void fault_ledger_debit(struct fault_ledger *ledger, uint32_t owner, double faults)
{
    account_of(ledger, owner)->balance -= faults;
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

static void sort_active(struct fault_ledger *ledger,
                        int (*compare)(const void *, const void *, void *))
{
    if (ledger->active_count)
        qsort_r(ledger->active, ledger->active_count, sizeof(*ledger->active), compare,
                ledger->accounts);
}

/*
 * Moves the growth into the balances. More pages than faults mean that some came several to a
 * fault: as huge pages where that explains the excess, and else evenly.
 */
static void book_growth(struct fault_ledger *ledger, double faults)
{
    double pages = 0;
    for (size_t i = 0; i < ledger->active_count; i++)
        pages += ledger->accounts[ledger->active[i]].pages;
    sort_active(ledger, by_span_pages);
    for (size_t i = 0; i < ledger->active_count; i++) {
        struct fault_account *account = &ledger->accounts[ledger->active[i]];
        double saved = account->span_pages - account->span_pages / PAGES_IN_SPAN;
        if (saved > 0 && pages - faults > saved / 2) {
            account->estimate *= 1 - saved / account->pages;
            pages -= saved;
        }
    }
    for (size_t i = 0; i < ledger->active_count; i++) {
        struct fault_account *account = &ledger->accounts[ledger->active[i]];
        account->balance += account->estimate * (pages > faults ? faults / pages : 1);
    }
}

/* Cuts a part off a weight. The part takes the count of samples with it. */
static struct weight split_off(struct weight *whole, double value)
{
    struct weight part = {value, whole->variance * value / whole->value, whole->samples};
    *whole = (struct weight){whole->value - value, whole->variance - part.variance, 0};
    return part;
}

/* Gives a pool's faults to the active accounts, and leaves in it what they cannot take. */
static void match(struct fault_ledger *ledger, struct fault_pool *pool)
{
    if (!pool->count)
        return;
    qsort(pool->items, pool->count, sizeof(*pool->items), by_faults);
    sort_active(ledger, by_balance);
    size_t i = 0;
    for (size_t next = 0; i < pool->count && next < ledger->active_count;) {
        struct pooled_faults *faults = &pool->items[i];
        struct fault_account *account = &ledger->accounts[ledger->active[next]];
        double amount = fmin(faults->weight.value, rint(account->balance));
        if (amount <= 0)
            break;
        account->balance -= amount;
        ledger->charge(ledger->state, &faults->origin, account->owner,
                       split_off(&faults->weight, amount));
        i += faults->weight.value <= 0;
        next += rint(account->balance) <= 0;
    }
    ledger->has_credit = i == pool->count || pool->items[i].weight.value <= 0;
}

/* A tick's faults are written after its survey, or some ticks later, so they may be due at once. */
void fault_ledger_add(struct fault_ledger *ledger, const struct origin *toucher, bool is_selected,
                      struct weight weight)
{
    pool_add(&ledger->recent, (struct pooled_faults){*toucher, is_selected, weight});
    if (ledger->has_credit)
        match(ledger, &ledger->recent);
}

static void set_recent_aside(struct fault_ledger *ledger)
{
    for (size_t i = 0; i < ledger->recent.count; i++) {
        struct pooled_faults *faults = &ledger->recent.items[i];
        while (faults->weight.value > 0) {
            double amount = faults->weight.value;
            uint32_t owner = ledger->guess(ledger->state, &amount);
            if (!owner)
                break;
            ledger->charge(ledger->state, &faults->origin, owner,
                           split_off(&faults->weight, amount));
        }
        if (faults->weight.value > 0)
            pool_add(&ledger->unexplained, *faults);
    }
    pool_deinit(&ledger->recent);
}

void fault_ledger_settle(struct fault_ledger *ledger, uint64_t faults)
{
    book_growth(ledger, fmax((double)faults - (double)ledger->faults_at_survey, 0));
    ledger->faults_at_survey = faults;
    ledger->has_credit = true;
    match(ledger, &ledger->recent);
    set_recent_aside(ledger);

    /* An account that grew stays for one more round. */
    size_t kept = 0;
    for (size_t i = 0; i < ledger->active_count; i++) {
        struct fault_account *account = &ledger->accounts[ledger->active[i]];
        account->is_active = account->pages > 0;
        account->pages = account->span_pages = account->estimate = 0;
        if (account->is_active)
            ledger->active[kept++] = ledger->active[i];
    }
    ledger->active_count = kept;
}

void fault_ledger_close(struct fault_ledger *ledger)
{
    book_growth(ledger, INFINITY);
    match(ledger, &ledger->recent);
    set_recent_aside(ledger);
    for (size_t i = 0; i < ledger->account_count; i++)
        activate(ledger, &ledger->accounts[i]);
    match(ledger, &ledger->unexplained);
    for (size_t i = 0; i < ledger->unexplained.count; i++) {
        const struct pooled_faults *faults = &ledger->unexplained.items[i];
        if (faults->weight.value > 0)
            ledger->charge(ledger->state, &faults->origin, 0, faults->weight);
    }
    pool_deinit(&ledger->unexplained);
    id_map_deinit(&ledger->account_ids);
    free(ledger->accounts);
    free(ledger->active);
    *ledger = (struct fault_ledger){
        .state = ledger->state, .charge = ledger->charge, .guess = ledger->guess};
}
