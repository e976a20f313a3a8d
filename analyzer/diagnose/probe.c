#include "analyzer/diagnose/probe.h"

enum {
    /* The loop that matters may be in the caller of a small function, but not of a large one. */
    SMALL_ROUTINE = 600,
};

static void read_snapshot(struct snapshot *snapshot, struct cursor *fields)
{
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        snapshot->registers[i] = cursor_field(fields);
    uint64_t count = cursor_field(fields);
    snapshot->word_count = count < DUMP_MAX_WORDS ? count : DUMP_MAX_WORDS;
    for (size_t i = 0; i < snapshot->word_count; i++) {
        snapshot->words[i].address =
            snapshot->registers[HOLDER_STACK] + zigzag_decode(cursor_field(fields));
        snapshot->words[i].value = cursor_field(fields);
    }
}

/* After a tail call, the caller's arguments are not those of the routine that was sampled. */
static bool calls(const struct scene_place *caller, const struct routine *callee)
{
    const struct operation *call = &caller->routine->operations[caller->operation];
    return call->opcode == OP_CALL && (!call->target || caller->routine->module != callee->module ||
                                       routine_find(callee, call->target) != NO_INDEX);
}

static void find_places(struct snapshot *snapshot, struct profile *profile, const struct dump *dump,
                        struct routines *routines, const struct origin *origin)
{
    size_t operations = 0;
    for (uint32_t node = origin->stack;
         node && snapshot->place_count < SCENE_MAX_FRAMES && operations <= SMALL_ROUTINE;
         node = dump->nodes[node].parent) {
        uint64_t address = dump->nodes[node].address;
        if (!dump_module_at(dump, address, origin->time_ns))
            return;
        const struct location *location = profile_locate(profile, address, origin->time_ns);
        const struct routine *routine = routines_at(routines, location->module, location->address);
        if (!routine)
            return;
        struct scene_place *place = &snapshot->places[snapshot->place_count];
        *place = (struct scene_place){routine, address - location->address,
                                      routine_find(routine, location->address)};
        if (place->operation == NO_INDEX ||
            (snapshot->place_count && !calls(place, place[-1].routine)))
            return;
        snapshot->place_count++;
        operations += routine->operation_count;
    }
}

static void describe_holder(struct owner_finder *finder, uint64_t time_ns, struct target *target)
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
        target->site = profile_stack(finder->profile, METRIC_CPU_OWNERS, block->origin.stack);
    }
}

bool probe_init(struct probe *probe, struct owner_finder *finder, struct routines *routines,
                const struct origin *origin, struct cursor fields)
{
    struct profile *profile = finder->profile;
    *probe = (struct probe){0};
    read_snapshot(&probe->snapshot, &fields);
    find_places(&probe->snapshot, profile, finder->process->dump, routines, origin);
    if (probe->snapshot.place_count == 0)
        return false;
    probe->stack = profile_stack(profile, METRIC_CPU, origin->stack);

    struct scene scene;
    scene_init(&scene, &probe->snapshot);
    struct stall stalls[STALL_MAX_ACCESSES];
    probe->target_count = stall_accesses(&scene, stalls);
    for (size_t i = 0; i < probe->target_count; i++) {
        struct target *target = &probe->targets[i];
        target->access = stalls[i].access;
        target->is_doubtful = stalls[i].is_doubtful;
        if (scene_address_nearby(&scene, scene_access(&scene, target->access), &target->address))
            describe_holder(finder, origin->time_ns, target);
        else
            target->address = 0;
    }
    if (probe->target_count == 0 || probe->targets[0].is_doubtful)
        probe->owner = profile_label(profile, 0, NODE_LABEL, "[no data access]");
    else if (probe->targets[0].address == 0)
        probe->owner = finder->unknown;
    else
        probe->owner = owner_at(finder, origin, probe->targets[0].address).stack;
    return true;
}
