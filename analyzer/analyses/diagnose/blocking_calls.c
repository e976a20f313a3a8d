#include "analyzer/analyses/diagnose/blocking_calls.h"

#include <string.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/base/alloc.h"
#include "analyzer/code/cfg_cache.h"

enum {
    MAX_VISITS = 400,
    /* If the run has this many waits, the blocking call is likely to be in a loop. */
    REPEATED_WAITS = 4,
};

enum likelihood {
    MAY_BLOCK = 1,
    MEANT_TO_BLOCK = 2,
    IN_LOOP = 2,
    WAS_SAMPLED = 4,
};

static const char *const waiting_calls[] = {
    "*sleep",
    "poll",
    "ppoll",
    "select",
    "pselect",
    "epoll_*wait*",
    "pause",
    "sigsuspend",
    "sig*wait*",
    "sem_*wait",
    "pthread_cond_*wait",
    "std::condition_variable::wait*",
    "*_M_futex_wait*",
    "accept*",
    "system",
    "pclose",
    "wait",
    "wait[34]",
    "wait*id",
    NULL,
};

static const char *const transfer_calls[] = {
    "read",    "readv",    "recv*",         "connect",         "getaddrinfo", "fsync", "fdatasync",
    "flock",   "fgets",    "fread",         "getline",         "getchar",     "getc",  "fgetc",
    "*_scanf", "*_fscanf", "std::getline*", "std::istream::*", NULL,
};

struct visit {
    const struct function_cfg *cfg;
    const struct frame *line; /* the user's line that leads here, or NULL */
    bool is_in_loop;
};

struct search {
    const struct profile *profile;
    const struct line_costs *costs;
    struct blocking_calls *calls;
    struct cfg_cache cfg_cache;
    struct visit visits[MAX_VISITS];
    size_t count;
};

static void queue_function(struct search *search, const struct module *module, uint64_t address,
                           const struct frame *line, bool is_in_loop)
{
    if (search->count == MAX_VISITS)
        return;
    const struct function_cfg *cfg = cfg_cache_at(&search->cfg_cache, module, address);
    for (size_t i = 0; i < search->count; i++)
        if (search->visits[i].cfg == cfg && search->visits[i].is_in_loop >= is_in_loop)
            return;
    if (cfg)
        search->visits[search->count++] = (struct visit){cfg, line, is_in_loop};
}

static void queue_thread_bodies(struct search *search, const struct module *module)
{
    AUTO_FREE uint64_t *bodies = NULL;
    size_t count = symbols_thread_bodies(search->profile->symbols, module, &bodies);
    for (size_t i = 0; i < count; i++)
        queue_function(search, module, bodies[i], NULL, false);
}

static bool was_sampled(const struct search *search, const struct frame *line)
{
    for (size_t i = 0; i < search->costs->count; i++)
        if (frame_same_line(search->costs->lines[i].frame, line))
            return search->costs->lines[i].system_calls.samples > 0;
    return false;
}

static struct blocking_call *call_on_line(struct blocking_calls *calls, const struct frame *line,
                                          const char *name)
{
    for (size_t i = 0; i < calls->count; i++)
        if (frame_same_line(calls->items[i].frame, line))
            return &calls->items[i];
    struct blocking_call *call = ARRAY_PUSH(calls->items, calls->count, calls->capacity);
    *call = (struct blocking_call){.frame = line, .name = xstrdup(name)};
    return call;
}

static void add_call(struct search *search, const char *stub, const struct frame *line,
                     bool is_in_loop)
{
    AUTO_FREE char *name = xstrndup(stub, strcspn(stub, "@("));
    int likelihood = name_matches(name, waiting_calls)    ? MEANT_TO_BLOCK
                     : name_matches(name, transfer_calls) ? MAY_BLOCK
                                                          : 0;
    if (!likelihood || !line || !line->line)
        return;
    struct blocking_call *call = call_on_line(search->calls, line, name);
    /* Many copies of one line's call are a loop that was unrolled. */
    is_in_loop |= ++call->copies >= REPEATED_WAITS;
    if (is_in_loop && search->profile->totals.usage.voluntary_switches >= REPEATED_WAITS)
        likelihood += IN_LOOP;
    if (likelihood > MAY_BLOCK && was_sampled(search, line))
        likelihood += WAS_SAMPLED;
    if (likelihood > call->likelihood)
        call->likelihood = likelihood;
}

/* The function that an operation calls or takes the address of, as for pthread_create. Else 0. */
static uint64_t callee_of(const struct function_cfg *cfg, const struct operation *operation)
{
    if (operation->opcode == OP_ADDRESS && operation->memory.is_in_module)
        return operation->memory.is_page ? 0 : operation->memory.displacement;
    if (operation->opcode == OP_ADD && operation->result.kind == OPERAND_STORAGE &&
        operation->result.storage < cfg->arch->register_count) {
        const struct term *sum = &cfg->terms[cfg->assignments[operation->first_assignment].term];
        const struct term *page = &cfg->terms[sum->a], *rest = &cfg->terms[sum->b];
        if (sum->kind == TERM_ADD && page->kind == TERM_IN_MODULE && rest->kind == TERM_CONSTANT)
            return (uint64_t)page->constant + (uint64_t)rest->constant;
    }
    bool leaves = operation->opcode == OP_CALL || cfg_find(cfg, operation->target) == NO_INDEX;
    return leaves ? operation->target : 0;
}

static void follow_calls(struct search *search, struct visit visit)
{
    struct symbols *symbols = search->profile->symbols;
    const struct function_cfg *cfg = visit.cfg;
    for (uint32_t i = 0; i < cfg->operation_count; i++) {
        uint64_t address = callee_of(cfg, &cfg->operations[i]);
        if (!address)
            continue;
        const struct function *callee =
            symbols_lookup(symbols, cfg->module, address)->frames[0].function;
        const struct frame *line =
            location_user_frame(symbols_lookup(symbols, cfg->module, cfg->operations[i].address));
        line = line ? line : visit.line;
        bool is_in_loop = visit.is_in_loop || cfg_loop_of(cfg, i);
        if (function_is_stub(callee))
            add_call(search, callee->name, line, is_in_loop);
        else if (callee->is_named)
            queue_function(search, cfg->module, address, line, is_in_loop);
    }
}

static int compare_likelihoods(const void *left, const void *right)
{
    const struct blocking_call *a = left;
    const struct blocking_call *b = right;
    return a->likelihood != b->likelihood ? b->likelihood - a->likelihood
                                          : COMPARE(a->frame->line, b->frame->line);
}

void blocking_calls_init(const struct profile *profile, const struct line_costs *costs,
                         struct blocking_calls *calls)
{
    *calls = (struct blocking_calls){0};
    struct search search = {profile, costs, calls, .cfg_cache.symbols = profile->symbols};
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        for (size_t k = 0; process->is_selected && k < process->dump->module_count; k++) {
            const struct module *module = process->modules[k];
            if (module && module->is_program &&
                symbols_module_detail(profile->symbols, module) == MODULE_LINES)
                queue_thread_bodies(&search, module);
        }
    }
    for (size_t i = 1; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        if (node->kind == NODE_CODE && !node->frame->is_system && node->frame->line)
            queue_function(&search, node->location->module, node->location->address, NULL, false);
    }
    for (size_t i = 0; i < search.count; i++)
        follow_calls(&search, search.visits[i]);
    cfg_cache_deinit(&search.cfg_cache);
    if (calls->count)
        qsort(calls->items, calls->count, sizeof(*calls->items), compare_likelihoods);
}

void blocking_calls_deinit(struct blocking_calls *calls)
{
    for (size_t i = 0; i < calls->count; i++)
        free(calls->items[i].name);
    free(calls->items);
}
