#include "analyzer/analyses/diagnose/locks.h"

#include <math.h>

#include "analyzer/analyses/diagnose/lock_spans.h"
#include "analyzer/analyses/diagnose/lock_stacks.h"
#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/samples.h"
#include "preload/common/compiler.h"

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
    struct lock_table table;
    struct id_map waiting_threads;
    struct cfg_cache cfgs;

    /* Of the process being replayed. */
    const struct profile_process *process;
    struct spans waits, holds, samples;
    struct stack_roles *roles;
    struct id_map addresses; /* with the allocation, to 1 + an index in the table */
};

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
            spans_add(&locks->waits, record, wait->lock, start_ns + wait->end_ns, wait->period_ns);
        span->flags = (uint32_t)wait->flags;
        span->allocation = block ? block->context.stack : NO_DUMP_STACK;
    } else if (record->kind == DUMP_LOCK_HOLD) {
        const struct lock_hold_record *hold = &record->lock_hold;
        struct span *span =
            spans_add(&locks->holds, record, hold->lock, start_ns + hold->end_ns, hold->period_ns);
        span->sleep_ns = MIN(hold->sleep_ns, span->ns);
        span->io_ns = MIN(hold->io_ns, span->ns - span->sleep_ns);
        span->may_have_blocked = hold->may_have_blocked;
    } else if (record_is_sample(record)) {
        spans_add(&locks->samples, record, record->context.thread, record->context.time_ns, 0);
    }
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
        const struct lock *lock = lock_table_lock(&locks->table, name_lock(locks, wait));
        id = 1 + (uint32_t)(lock - locks->table.items);
        id_map_put(&locks->addresses, wait->key, wait->allocation, id);
    }
    return &locks->table.items[id - 1];
}

static void waits_add(struct lock_waits *waits, const struct span *wait, struct weight weight,
                      double share)
{
    weight_add(&waits->ns, weight);
    waits->count += share / wait->chance;
    waits->max_ns = MAX(waits->max_ns, (uint64_t)(share * (double)MIN(wait->ns, INT64_MAX)));
    histogram_add(&waits->lengths, wait->ns, share / wait->chance);
}

struct charged_lock {
    struct locks *locks;
    struct lock *lock; /* NULL if a filter drops the wait */
};

static void charge(void *argument, const struct span *wait, const struct span *hold, double share)
{
    const struct charged_lock *charged = argument;
    struct locks *locks = charged->locks;
    struct lock *lock = charged->lock;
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
    waits_add(&lock_table_pair(&locks->table, lock, waiter, roles->holder)->waits, wait, weight,
              share);
    if (roles->holder)
        lock_table_holder(&locks->table, lock, roles->holder)->caused_ns += weight.value;
}

static void add_waiting_thread(struct locks *locks, struct lock *lock, uint32_t index)
{
    const struct profile_process *process = locks->process;
    const struct dump_thread *thread = &process->dump->threads[index];
    const struct filter *filter = &locks->profile->query.filter;
    size_t known = locks->waiting_threads.count;
    double end_ns = (double)MIN(MIN(thread->end_ns, process->end_ns), filter_end_ns(filter));
    if (id_map_intern(&locks->waiting_threads, (uint64_t)(lock - locks->table.items),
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
        id_map_put(&locks->addresses, wait->key, UINT32_MAX,
                   1 + (uint32_t)(lock - locks->table.items));
    }
    spans_divide_wait(&locks->holds, wait, charge, &(struct charged_lock){locks, lock});
}

static void add_hold(struct locks *locks, const struct span *hold)
{
    uint32_t id = id_map_find(&locks->addresses, hold->key, UINT32_MAX);
    const struct frame *frame = id ? as_holder(locks, hold->context.stack)->holder : NULL;
    if (!frame)
        return;
    struct lock_holder *holder =
        lock_table_holder(&locks->table, &locks->table.items[id - 1], frame);
    double cpu_ns = 0, other_ns = (double)(hold->ns - hold->sleep_ns - hold->io_ns);
    size_t end;
    for (size_t i = spans_ending_within(&locks->samples, hold->context.thread, hold, &end); i < end;
         i++)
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

static void locks_end(void *state, struct profile_process *process)
{
    struct locks *locks = state;
    if (locks->waits.count == 0)
        return;
    locks->roles = xcalloc(process->dump->node_count, sizeof(*locks->roles));
    spans_sort(&locks->holds);
    spans_sort(&locks->samples);
    for (size_t i = 0; i < locks->waits.count; i++)
        add_wait(locks, &locks->waits.items[i]);
    for (size_t i = 0; i < locks->holds.count; i++)
        add_hold(locks, &locks->holds.items[i]);
    free(locks->roles);
    id_map_deinit(&locks->addresses);
}

static void locks_finish(void *state)
{
    struct locks *locks = state;
    lock_table_sort(&locks->table);
}

static void *locks_create(struct loader *loader)
{
    struct locks *locks = xcalloc(1, sizeof(*locks));
    locks->loader = loader;
    locks->profile = loader_profile(loader);
    locks->cfgs.symbols = locks->profile->symbols;
    return locks;
}

static void locks_destroy(void *state)
{
    struct locks *locks = state;
    lock_table_deinit(&locks->table);
    id_map_deinit(&locks->waiting_threads);
    cfg_cache_deinit(&locks->cfgs);
    free(locks->waits.items);
    free(locks->holds.items);
    free(locks->samples.items);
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
    *count = locks ? locks->table.count : 0;
    return locks ? locks->table.items : NULL;
}
