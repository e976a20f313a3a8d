#include "analyzer/diagnose/probe.h"

#include "analyzer/memory/heap.h"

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

static bool find_in_module(struct profile *profile, const struct dump *dump, uint64_t time_ns,
                           struct target *target)
{
    const struct dump_module *module = dump_module_at(dump, target->address, time_ns);
    if (!module)
        return false;
    struct address_range range = {0};
    target->variable =
        symbols_variable(profile->symbols, profile_locate(profile, module->start, time_ns)->module,
                         target->address - module->bias, &range);
    target->size = target->variable ? range.end - range.start : 0;
    return true;
}

/* Fills in the rest of a target that has its address, and returns its owner's stack. */
static uint32_t find_owner(struct profile *profile, const struct dump *dump,
                           const struct origin *origin, struct target *target)
{
    const struct dump_thread *thread = &dump->threads[origin->thread];
    if (target->address >= thread->stack_low && target->address < thread->stack_high) {
        target->holding = HELD_IN_STACK;
        return profile_label(profile, 0, NODE_LABEL, "[thread stack]");
    }
    struct heap *heap = profile_observer(profile, &heap_observer);
    const struct block *block = heap_block_at(heap, target->address);
    if (!block && find_in_module(profile, dump, origin->time_ns, target)) {
        target->holding = HELD_IN_MODULE;
        return profile_label(profile, 0, NODE_LABEL, "[static data]");
    }
    target->holding = block ? HELD_IN_BLOCK : HELD_NEAR_BLOCK;
    if (!block && !(block = heap_block_near(heap, target->address))) {
        target->holding = HELD_UNKNOWN;
        return profile_label(profile, 0, NODE_LABEL, "[unknown owner]");
    }
    uint32_t stack = block->origin.stack;
    target->size = block->size;
    target->site = profile_stack(profile, METRIC_CPU_OWNERS, stack);
    return target->holding == HELD_IN_BLOCK
               ? stack
               : profile_label(profile, stack, NODE_STATE, "[inferred]");
}

bool probe_init(struct probe *probe, struct profile *profile, const struct dump *dump,
                struct routines *routines, const struct origin *origin, struct cursor fields)
{
    *probe = (struct probe){0};
    read_snapshot(&probe->snapshot, &fields);
    find_places(&probe->snapshot, profile, dump, routines, origin);
    if (probe->snapshot.place_count == 0)
        return false;
    probe->stack = profile_stack(profile, METRIC_CPU, origin->stack);

    struct scene scene;
    scene_init(&scene, &probe->snapshot);
    struct scene_ref accesses[STALL_MAX_ACCESSES];
    probe->target_count = stall_accesses(&scene, accesses);
    for (size_t i = probe->target_count; i-- > 0;) {
        struct target *target = &probe->targets[i];
        target->access = accesses[i];
        if (!scene_address_nearby(&scene, scene_access(&scene, accesses[i]), &target->address))
            target->address = 0;
        probe->owner = find_owner(profile, dump, origin, target);
    }
    if (probe->target_count == 0)
        probe->owner = profile_label(profile, 0, NODE_LABEL, "[no data access]");
    return true;
}
