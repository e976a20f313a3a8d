#include "analyzer/analyses/diagnose/register_sample.h"

enum {
    /* The loop that matters may be in the caller of a small function, but not of a large one. */
    SMALL_FUNCTION_OPERATIONS = 600,
};

/* False after a tail call, where the caller's arguments are not those of the sampled function. */
static bool is_direct_caller(const struct frame_position *caller, const struct function_cfg *callee)
{
    const struct operation *call = &caller->cfg->operations[caller->operation];
    return call->opcode == OP_CALL && (!call->target || caller->cfg->module != callee->module ||
                                       cfg_find(callee, call->target) != NO_INDEX);
}

static void find_places(struct register_snapshot *snapshot, struct loader *loader,
                        const struct dump *dump, struct cfg_cache *cfg_cache,
                        const struct sample_context *context)
{
    size_t operations = 0;
    for (enum dump_stack node = context->stack;
         node && snapshot->position_count < EVAL_MAX_FRAMES &&
         operations <= SMALL_FUNCTION_OPERATIONS;
         node = dump->nodes[node].parent) {
        uint64_t address = dump->nodes[node].address;
        if (!dump_module_at(dump, address, context->time_ns))
            return;
        const struct location *location = loader_locate(loader, address, context->time_ns);
        const struct function_cfg *cfg =
            cfg_cache_at(cfg_cache, location->module, location->address);
        if (!cfg)
            return;
        struct frame_position *place = &snapshot->positions[snapshot->position_count];
        *place = (struct frame_position){cfg, address - location->address,
                                         cfg_find(cfg, location->address)};
        if (place->operation == NO_INDEX ||
            (snapshot->position_count && !is_direct_caller(place, place[-1].cfg)))
            return;
        snapshot->position_count++;
        operations += cfg->operation_count;
    }
}

static void describe_target(struct owner_finder *finder, uint64_t time_ns, struct target *target)
{
    const struct dump *dump = finder->process->dump;
    const struct block *block = heap_block_at(finder->heap, target->address);
    const struct dump_module *module =
        block ? NULL : dump_module_at(dump, target->address, time_ns);
    if (module) {
        struct address_range range = {0};
        target->variable = symbols_variable(finder->profile->symbols,
                                            finder->process->modules[module - dump->modules],
                                            target->address - module->bias, &range);
        target->size = range.end - range.start;
        return;
    }
    target->is_inferred = !block;
    if (block || (block = heap_block_near(finder->heap, target->address))) {
        target->size = block->size;
        target->site = loader_node(finder->loader, METRIC_CPU_OWNERS, block->context.stack);
    }
}

/* Such a loop gets no finding, and that must not be taken for health. */
static void warn_of_hidden_accesses(struct profile *profile, const struct frame_position *position)
{
    const struct function_cfg *cfg = position->cfg;
    const struct basic_block *block = &cfg->blocks[cfg->operations[position->operation].block];
    for (uint32_t i = block->first; block->loop && i <= block_last(block); i++) {
        if (!cfg->operations[i].has_hidden_access)
            continue;
        warnings_add(&profile->warnings, "unchecked-code",
                     "loops in %s use SVE instructions, whose memory accesses are not checked for "
                     "stride or pointer-chase and have no owner in cpu-owners",
                     cfg->module->name);
        return;
    }
}

bool register_sample_init(struct register_sample *sample, struct owner_finder *finder,
                          struct cfg_cache *cfg_cache, const struct sample_context *context,
                          const struct registers_record *fields)
{
    struct loader *loader = finder->loader;
    const struct arch *arch = finder->process->dump->arch;
    *sample = (struct register_sample){0};
    sample->snapshot.word_count =
        dump_decode_registers(fields, arch->register_count, arch->stack_pointer,
                              sample->snapshot.registers, sample->snapshot.words);
    find_places(&sample->snapshot, loader, finder->process->dump, cfg_cache, context);
    if (sample->snapshot.position_count == 0)
        return false;
    warn_of_hidden_accesses(finder->profile, &sample->snapshot.positions[0]);
    sample->stack = loader_node(loader, METRIC_CPU, context->stack);

    struct eval_context eval;
    eval_init(&eval, &sample->snapshot);
    struct stall stalls[STALL_MAX_ACCESSES];
    sample->target_count = stall_accesses(&eval, stalls);
    for (size_t i = 0; i < sample->target_count; i++) {
        struct target *target = &sample->targets[i];
        target->access = stalls[i].access;
        target->is_doubtful = stalls[i].is_doubtful;
        if (eval_address_nearby(&eval, eval_access(&eval, target->access), &target->address))
            describe_target(finder, context->time_ns, target);
        else
            target->address = 0;
    }
    if (sample->target_count == 0 || sample->targets[0].is_doubtful)
        sample->owner = loader_label(loader, 0, NODE_LABEL, "[no data access]");
    else if (sample->targets[0].address == 0)
        sample->owner = finder->unknown;
    else
        sample->owner = owner_at(finder, context, sample->targets[0].address).stack;
    return true;
}
