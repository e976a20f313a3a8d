#include "analyzer/analyses/diagnose/locks.h"

#include <math.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/lock_stacks.h"
#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/samples.h"
#include "preload/common/compiler.h"

enum {
    /* A shorter wait may have begun just after the release that ended it. */
    BRIEF_WAIT_NS = 20000
};

/* A wait, a hold or a CPU sample. Times are since the start of the run. */
struct span {
    uint64_t key; /* the lock's address, or a CPU sample's thread */
    uint64_t end_ns;
    uint64_t ns;
    double chance; /* of being recorded */
    struct sample_context context;
    union {
        struct {
            uint32_t flags;
            enum dump_stack allocation; /* of the lock's memory, or 0 */
        };
        struct {
            uint64_t sleep_ns, io_ns;
            bool may_have_blocked;
        };
    };
};

struct spans {
    struct span *items;
    size_t count;
    size_t capacity;
};

/* What a stack of the dump means as a waiter and as a holder. Each is found at its first use. */
struct stack_roles {
    enum node_id waiter_node, holder_node;
    const struct frame *waiter, *holder;
    bool is_lock[2]; /* as a futex wait, without and with DUMP_LOCK_FUTEX_VALUE_2 */
    enum loader_stack waiter_stack, holder_stack;
};

struct locks {
    struct loader *loader;
    struct profile *profile;
    struct lock *items;
    size_t count;
    size_t capacity;
    struct id_map names, pair_ids, holder_ids, waiting_threads;
    struct line_numbers lines;
    struct cfg_cache cfgs;

    /* Of the process being replayed. */
    const struct profile_process *process;
    struct spans waits, holds, samples;
    struct stack_roles *roles;
    struct id_map addresses; /* with the allocation, to 1 + an index of `items` */
};

static struct span *add_span(struct spans *spans, const struct record *record, uint64_t key,
                             uint64_t end_ns, uint64_t period_ns)
{
    struct span *span = ARRAY_PUSH(spans->items, spans->count, spans->capacity);
    double chance = record->amount < period_ns ? (double)record->amount / (double)period_ns : 1;
    *span =
        (struct span){key, end_ns, MIN(record->amount, end_ns), chance, .context = record->context};
    return span;
}

static void locks_record(void *state, const struct record *record)
{
    struct locks *locks = state;
    uint64_t start_ns = locks->process->start_ns;
    if (!(locks->process->dump->header.modes & DUMP_MODE_LOCKS) || record->amount == 0)
        return;
    if (record->kind == DUMP_LOCK_WAIT) {
        const struct lock_wait_record *wait = &record->lock_wait;
        const struct block *block =
            heap_block_at(profile_observer(locks->profile, &heap_observer), wait->lock);
        struct span *span =
            add_span(&locks->waits, record, wait->lock, start_ns + wait->end_ns, wait->period_ns);
        span->flags = (uint32_t)wait->flags;
        span->allocation = block ? block->context.stack : NO_DUMP_STACK;
    } else if (record->kind == DUMP_LOCK_HOLD) {
        const struct lock_hold_record *hold = &record->lock_hold;
        struct span *span =
            add_span(&locks->holds, record, hold->lock, start_ns + hold->end_ns, hold->period_ns);
        span->sleep_ns = MIN(hold->sleep_ns, span->ns);
        span->io_ns = MIN(hold->io_ns, span->ns - span->sleep_ns);
        span->may_have_blocked = hold->may_have_blocked;
    } else if (record_is_sample(record)) {
        add_span(&locks->samples, record, record->context.thread, record->context.time_ns, 0);
    }
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->end_ns, b->end_ns);
}

/* The index of the first span that is not before this key and time. */
static size_t first_from(const struct spans *spans, uint64_t key, uint64_t end_ns)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_spans(&spans->items[middle], &(struct span){key, .end_ns = end_ns}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Those with this key that end inside `span`. Returns the first index, and sets the end. */
static size_t ending_within(const struct spans *spans, uint64_t key, const struct span *span,
                            size_t *end)
{
    *end = first_from(spans, key, span->end_ns + 1);
    return first_from(spans, key, span->end_ns - span->ns + 1);
}

static const struct stack_roles *as_waiter(struct locks *locks, enum dump_stack stack)
{
    struct stack_roles *roles = &locks->roles[stack];
    if (!roles->waiter_node && stack) {
        enum node_id node = roles->waiter_node = loader_export_stack(locks->loader, stack);
        roles->waiter = lock_user_frame(locks->profile, node);
        roles->waiter_stack =
            loader_import_stack(locks->loader, lock_stack_trimmed(locks->profile, node));
        roles->is_lock[0] = futex_wait_is_for_lock(locks->profile, node, 0);
        roles->is_lock[1] = futex_wait_is_for_lock(locks->profile, node, DUMP_LOCK_FUTEX_VALUE_2);
    }
    return roles;
}

static const struct stack_roles *as_holder(struct locks *locks, enum dump_stack stack)
{
    struct stack_roles *roles = &locks->roles[stack];
    if (!roles->holder_node && stack) {
        roles->holder_node = release_stack(locks->loader, &locks->cfgs, stack);
        roles->holder = lock_user_frame(locks->profile, roles->holder_node);
        roles->holder_stack = loader_import_stack(
            locks->loader, lock_stack_trimmed(locks->profile, roles->holder_node));
    }
    return roles;
}

static uint32_t line_id(struct locks *locks, const struct frame *frame)
{
    return frame ? 1 + (uint32_t)line_numbers_add(&locks->lines, frame) : 0;
}

static struct lock name_lock(struct locks *locks, const struct span *wait)
{
    const struct dump *dump = locks->process->dump;
    const struct dump_module *loaded = dump_module_at(dump, wait->key, wait->end_ns);
    const struct module *module = loaded ? locks->process->modules[loaded - dump->modules] : NULL;
    struct address_range range;
    const char *variable =
        module ? symbols_variable(locks->profile->symbols, module, wait->key - loaded->bias, &range)
               : NULL;
    if (variable)
        return (struct lock){LOCK_BY_VARIABLE, variable,
                             .offset = wait->key - loaded->bias - range.start};
    if (wait->allocation)
        return (struct lock){LOCK_BY_ALLOCATION,
                             .site = as_waiter(locks, wait->allocation)->waiter};
    return (struct lock){LOCK_BY_WAITER, .site = as_waiter(locks, wait->context.stack)->waiter};
}

static struct lock *lock_of(struct locks *locks, const struct span *wait)
{
    uint32_t id = id_map_find(&locks->addresses, wait->key, wait->allocation);
    if (!id) {
        struct lock lock = name_lock(locks, wait);
        id = lock.variable
                 ? id_map_intern(&locks->names, (uintptr_t)lock.variable, (uint32_t)lock.offset)
                 : id_map_intern(&locks->names, lock.naming, line_id(locks, lock.site));
        if (id > locks->count)
            *ARRAY_PUSH(locks->items, locks->count, locks->capacity) = lock;
        id_map_put(&locks->addresses, wait->key, wait->allocation, id);
    }
    return &locks->items[id - 1];
}

static struct lock_pair *pair_of(struct locks *locks, struct lock *lock, const struct frame *waiter,
                                 const struct frame *holder)
{
    uint64_t key = (uint64_t)line_id(locks, waiter) << 32 | line_id(locks, holder);
    uint32_t index = (uint32_t)(lock - locks->items);
    if (!id_map_find(&locks->pair_ids, key, index)) {
        *ARRAY_PUSH(lock->pairs, lock->pair_count, lock->pair_capacity) =
            (struct lock_pair){waiter, .holder = holder};
        id_map_put(&locks->pair_ids, key, index, (uint32_t)lock->pair_count);
    }
    return &lock->pairs[id_map_find(&locks->pair_ids, key, index) - 1];
}

static struct lock_holder *holder_of(struct locks *locks, struct lock *lock,
                                     const struct frame *frame)
{
    uint32_t key = line_id(locks, frame), index = (uint32_t)(lock - locks->items);
    if (!id_map_find(&locks->holder_ids, key, index)) {
        *ARRAY_PUSH(lock->holders, lock->holder_count, lock->holder_capacity) =
            (struct lock_holder){.frame = frame};
        id_map_put(&locks->holder_ids, key, index, (uint32_t)lock->holder_count);
    }
    return &lock->holders[id_map_find(&locks->holder_ids, key, index) - 1];
}

static void waits_add(struct lock_waits *waits, const struct span *wait, struct weight weight,
                      double share)
{
    weight_add(&waits->ns, weight);
    waits->count += share / wait->chance;
    waits->max_ns = MAX(waits->max_ns, (uint64_t)(share * (double)MIN(wait->ns, INT64_MAX)));
    histogram_add(&waits->lengths, wait->ns, share / wait->chance);
}

/* Charges a share of a wait to a hold, which may be NULL. `lock` is NULL if a filter drops it. */
static void charge(struct locks *locks, struct lock *lock, const struct span *wait,
                   const struct span *hold, double share)
{
    struct weight weight = weight_of_sample(share * (double)wait->ns, wait->chance);
    weight.samples = share >= 0.5;
    const struct stack_roles *roles = as_holder(locks, hold ? hold->context.stack : NO_DUMP_STACK);
    struct sample_context context = hold ? hold->context : wait->context;
    context.time_ns = wait->context.time_ns;
    loader_add_to(locks->loader, METRIC_LOCK_HOLDERS, &context,
                  roles->holder_stack
                      ? roles->holder_stack
                      : loader_label(locks->loader, 0, NODE_LABEL, "[unknown holder]"),
                  weight);
    if (!lock)
        return;
    const struct frame *waiter = as_waiter(locks, wait->context.stack)->waiter;
    waits_add(&pair_of(locks, lock, waiter, roles->holder)->waits, wait, weight, share);
    if (roles->holder)
        holder_of(locks, lock, roles->holder)->caused_ns += weight.value;
}

static double overlap_ns(const struct span *wait, const struct span *hold)
{
    return (double)MIN(hold->ns, hold->end_ns - (wait->end_ns - wait->ns)) / hold->chance;
}

static void divide_wait(struct locks *locks, struct lock *lock, const struct span *wait)
{
    const struct span *holds = locks->holds.items;
    size_t end, first = ending_within(&locks->holds, wait->key, wait, &end);
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += overlap_ns(wait, &holds[i]);
    for (size_t i = first; sum > 0 && i < end; i++)
        charge(locks, lock, wait, &holds[i], overlap_ns(wait, &holds[i]) / sum);
    if (sum > 0)
        return;
    /* A wait that timed out ends before its hold does. */
    const struct span *hold = end < locks->holds.count ? &holds[end] : NULL;
    if (!hold || hold->key != wait->key || hold->end_ns - hold->ns >= wait->end_ns) {
        /* Its holds were not sampled. The last one that was is a fair sample of such holds. */
        bool was_held_here = wait->flags & DUMP_LOCK_SAW_RELEASE || wait->ns < BRIEF_WAIT_NS;
        hold = was_held_here && end > 0 && holds[end - 1].key == wait->key ? &holds[end - 1] : NULL;
    }
    charge(locks, lock, wait, hold, 1);
}

static void add_waiting_thread(struct locks *locks, struct lock *lock, uint32_t index)
{
    const struct profile_process *process = locks->process;
    const struct dump_thread *thread = &process->dump->threads[index];
    const struct filter *filter = &locks->profile->query.filter;
    size_t known = locks->waiting_threads.count;
    double end_ns = (double)MIN(MIN(thread->end_ns, process->end_ns), filter_end_ns(filter));
    if (id_map_intern(&locks->waiting_threads, (uint64_t)(lock - locks->items),
                      process->first_thread + index) > known)
        lock->waiters_lifetime_ns +=
            fmax(end_ns - (double)MAX(thread->start_ns, filter->from_ns), 0);
}

static void add_wait(struct locks *locks, const struct span *wait)
{
    const struct stack_roles *roles = as_waiter(locks, wait->context.stack);
    if (wait->flags & DUMP_LOCK_FUTEX && !roles->is_lock[!!(wait->flags & DUMP_LOCK_FUTEX_VALUE_2)])
        return;
    struct weight weight = weight_of_sample((double)wait->ns, wait->chance);
    loader_add_to(locks->loader, METRIC_LOCK_WAIT, &wait->context, roles->waiter_stack, weight);
    struct lock *lock = NULL;
    if (loader_selects(locks->loader, &wait->context) &&
        loader_node(locks->loader, METRIC_LOCK_WAIT, wait->context.stack)) {
        lock = lock_of(locks, wait);
        waits_add(&lock->waits, wait, weight, 1);
        add_waiting_thread(locks, lock, wait->context.thread);
        id_map_put(&locks->addresses, wait->key, UINT32_MAX, 1 + (uint32_t)(lock - locks->items));
    }
    divide_wait(locks, lock, wait);
}

static void add_hold(struct locks *locks, const struct span *hold)
{
    uint32_t id = id_map_find(&locks->addresses, hold->key, UINT32_MAX);
    const struct frame *frame = id ? as_holder(locks, hold->context.stack)->holder : NULL;
    if (!frame)
        return;
    struct lock_holder *holder = holder_of(locks, &locks->items[id - 1], frame);
    double cpu_ns = 0, other_ns = (double)(hold->ns - hold->sleep_ns - hold->io_ns);
    size_t end;
    for (size_t i = ending_within(&locks->samples, hold->context.thread, hold, &end); i < end; i++)
        cpu_ns += (double)locks->samples.items[i].ns;
    histogram_add(&holder->lengths, hold->ns, 1 / hold->chance);
    holder->held_ns += (double)hold->ns / hold->chance;
    holder->sleep_ns += (double)hold->sleep_ns / hold->chance;
    holder->io_ns += (double)hold->io_ns / hold->chance;
    /* A sample's time is in the hold only on average, so it is not cut to the hold's length. */
    if (other_ns * 2 > (double)hold->ns) {
        holder->cpu_ns += cpu_ns / hold->chance;
        holder->unknown_ns += hold->may_have_blocked ? (other_ns - cpu_ns) / hold->chance : 0;
    }
}

static void locks_begin(void *state, struct profile_process *process)
{
    struct locks *locks = state;
    locks->process = process;
    locks->waits.count = locks->holds.count = locks->samples.count = 0;
}

static void sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count)
        qsort(items, count, size, compare);
}

static void locks_end(void *state, struct profile_process *process)
{
    struct locks *locks = state;
    if (locks->waits.count == 0)
        return;
    locks->roles = xcalloc(process->dump->node_count, sizeof(*locks->roles));
    sort(locks->holds.items, locks->holds.count, sizeof(struct span), compare_spans);
    sort(locks->samples.items, locks->samples.count, sizeof(struct span), compare_spans);
    for (size_t i = 0; i < locks->waits.count; i++)
        add_wait(locks, &locks->waits.items[i]);
    for (size_t i = 0; i < locks->holds.count; i++)
        add_hold(locks, &locks->holds.items[i]);
    free(locks->roles);
    id_map_deinit(&locks->addresses);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *a = left, *b = right;
    return COMPARE(b->waits.ns.value, a->waits.ns.value);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct lock_pair *a = left, *b = right;
    return COMPARE(b->waits.ns.value, a->waits.ns.value);
}

static int compare_holders(const void *left, const void *right)
{
    const struct lock_holder *a = left, *b = right;
    return COMPARE(b->caused_ns, a->caused_ns);
}

static void locks_finish(void *state)
{
    struct locks *locks = state;
    sort(locks->items, locks->count, sizeof(*locks->items), compare_locks);
    for (size_t i = 0; i < locks->count; i++) {
        struct lock *lock = &locks->items[i];
        sort(lock->pairs, lock->pair_count, sizeof(*lock->pairs), compare_pairs);
        sort(lock->holders, lock->holder_count, sizeof(*lock->holders), compare_holders);
    }
}

static void *locks_create(struct loader *loader)
{
    struct locks *locks = xcalloc(1, sizeof(*locks));
    locks->loader = loader;
    locks->profile = loader_profile(loader);
    locks->cfgs.symbols = locks->profile->symbols;
    return locks;
}

static void lock_deinit(struct lock *lock)
{
    for (size_t i = 0; i < lock->pair_count; i++)
        histogram_deinit(&lock->pairs[i].waits.lengths);
    for (size_t i = 0; i < lock->holder_count; i++)
        histogram_deinit(&lock->holders[i].lengths);
    histogram_deinit(&lock->waits.lengths);
    free(lock->pairs);
    free(lock->holders);
}

static void locks_destroy(void *state)
{
    struct locks *locks = state;
    for (size_t i = 0; i < locks->count; i++)
        lock_deinit(&locks->items[i]);
    id_map_deinit(&locks->names);
    id_map_deinit(&locks->pair_ids);
    id_map_deinit(&locks->holder_ids);
    id_map_deinit(&locks->waiting_threads);
    id_map_deinit(&locks->lines.ids);
    cfg_cache_deinit(&locks->cfgs);
    free(locks->waits.items);
    free(locks->holds.items);
    free(locks->samples.items);
    free(locks->items);
    free(locks);
}

const struct observer locks_observer = {
    .kinds = KIND_BIT(DUMP_LOCK_WAIT) | KIND_BIT(DUMP_LOCK_HOLD) | KIND_BIT(DUMP_CPU),
    .needs = {&heap_observer},
    .create = locks_create,
    .begin = locks_begin,
    .record = locks_record,
    .end = locks_end,
    .finish = locks_finish,
    .destroy = locks_destroy,
};

const struct lock *profile_locks(const struct profile *profile, size_t *count)
{
    const struct locks *locks = profile_observer(profile, &locks_observer);
    *count = locks ? locks->count : 0;
    return locks ? locks->items : NULL;
}

const struct lock_holder *lock_find_holder(const struct lock *lock, const struct frame *frame)
{
    for (size_t i = 0; i < lock->holder_count; i++)
        if (frame_same_line(lock->holders[i].frame, frame))
            return &lock->holders[i];
    return NULL;
}
