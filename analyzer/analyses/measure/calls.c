#include "analyzer/analyses/measure/calls.h"

#include "analyzer/base/hash.h"
#include "analyzer/base/units.h"

/* A name of PROFINJ_CALLS, over all processes. */
struct asked_name {
    char *text;
    uint64_t outcomes; /* a bit for each dump_calls_outcome that it had */
    UT_hash_handle hh;
};

struct counting_cost {
    double calls;
    double ns;
};

struct calls {
    struct loader *loader;
    struct profile *profile;
    struct asked_name *names;
    struct id_map by_breakpoint; /* function ids */
    struct counting_cost hook_cost;
    struct counting_cost breakpoint_cost;
    bool may_lag;
};

static void *create(struct loader *loader)
{
    struct calls *calls = xcalloc(1, sizeof *calls);
    calls->loader = loader;
    calls->profile = loader_profile(loader);
    return calls;
}

static void read_names(struct calls *calls, const struct dump *dump)
{
    struct record record;
    for (size_t index = 0; dump_next_definition(dump, DUMP_CALLS_NAME, &index, &record);) {
        AUTO_FREE char *text = dump_bytes_to_string(record.calls_name.name);
        struct asked_name *name;
        HASH_FIND_STR(calls->names, text, name);
        if (!name) {
            name = xcalloc(1, sizeof *name);
            name->text = xstrdup(text);
            HASH_ADD_STR(calls->names, text, name);
        }
        name->outcomes |= UINT64_C(1) << record.calls_name.outcome % 64;
    }
}

static void begin(void *state, struct profile_process *process)
{
    struct calls *calls = state;
    read_names(calls, process->dump);
    struct dump_calls record;
    for (size_t i = 0; dump_next_live(process->dump, DUMP_CALLS, &i, &record, sizeof record);) {
        if (!record.address)
            continue;
        const struct location *location =
            loader_locate(calls->loader, record.address, process->start_ns);
        const struct function *function = location->frames[location->frame_count - 1].function;
        loader_count_calls(calls->loader, function, record.calls);
        struct counting_cost *cost =
            record.is_breakpoint ? &calls->breakpoint_cost : &calls->hook_cost;
        cost->calls += (double)record.calls;
        cost->ns += (double)record.calls * record.cost_ns;
        if (record.is_breakpoint) {
            id_map_put(&calls->by_breakpoint, function->id, 0, 1);
            calls->may_lag |= process->dump->header.end == DUMP_END_NONE;
        }
    }
}

static void warn_of_name(struct warnings *warnings, const struct asked_name *name)
{
    if (name->outcomes == 1 << DUMP_CALLS_NOT_FOUND)
        warnings_add(warnings, "calls-not-found",
                     "calls of '%s' were not counted: no symbol had that name at start; it may be "
                     "misspelled, inlined, stripped or in a library that is loaded later",
                     name->text);
    if (name->outcomes & 1 << DUMP_CALLS_NO_BREAKPOINT)
        warnings_add(warnings, "calls-limit",
                     "not all functions named '%s' were counted: the processor has four "
                     "breakpoints; name fewer, or build with -finstrument-functions",
                     name->text);
    if (name->outcomes & 1 << DUMP_CALLS_REFUSED)
        warnings_add(warnings, "calls-refused",
                     "calls of '%s' were not counted: perf breakpoints were not available; build "
                     "with -finstrument-functions",
                     name->text);
}

static void state_cost(struct warnings *warnings, const struct counting_cost *cost,
                       const char *means, const char *where)
{
    if (cost->calls > 0)
        warnings_add(warnings, "calls-cost",
                     "counting %s calls by %s cost about %s each, %s in all; %s",
                     readable_count(cost->calls).text, means,
                     readable_ns(cost->ns / cost->calls).text, readable_ns(cost->ns).text, where);
}

static void warn_of_inlining(const struct calls *calls)
{
    struct profile *profile = calls->profile;
    for (size_t i = 1; calls->by_breakpoint.count && i < profile->node_count; i++) {
        const struct frame *frame = profile->nodes[i].frame;
        if (frame->is_inlined && id_map_find(&calls->by_breakpoint, frame->function->id, 0))
            warnings_add(&profile->warnings, "calls-inlined",
                         "%s is also inlined, and those calls are not in its count; build with "
                         "-fno-inline or -finstrument-functions",
                         frame->function->name);
    }
}

static void finish(void *state)
{
    const struct calls *calls = state;
    struct warnings *warnings = &calls->profile->warnings;
    for (const struct asked_name *name = calls->names; name; name = name->hh.next)
        warn_of_name(warnings, name);
    warn_of_inlining(calls);
    state_cost(warnings, &calls->breakpoint_cost, "breakpoint", "it shows as [profiler]");
    state_cost(warnings, &calls->hook_cost, "instrumentation",
               "the calls of the hooks slow the functions too");
    if (calls->may_lag)
        warnings_add(warnings, "calls-lag",
                     "a process did not exit, so its calls are counted up to its last sample");
    const struct filter *filter = &calls->profile->query.filter;
    if (calls->profile->call_count && (filter->threads.count || filter->regions.count ||
                                       filter->from_ns || filter->to_ns || filter->calls))
        warnings_add(warnings, "calls-unfiltered",
                     "calls are counted over whole processes, whatever the other filters keep");
}

static void destroy(void *state)
{
    struct calls *calls = state;
    for (struct asked_name *name = calls->names; name; name = name->hh.next)
        free(name->text);
    HASH_DESTROY(calls->names, free);
    id_map_deinit(&calls->by_breakpoint);
    free(calls);
}

const struct observer calls_observer = {
    .create = create, .begin = begin, .finish = finish, .destroy = destroy};
