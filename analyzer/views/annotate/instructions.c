/* Lists a function by instruction. One that was inlined is shown in each place that has costs. */
#include "analyzer/base/alloc.h"
#include "analyzer/code/function_code.h"
#include "analyzer/views/annotate/listing.h"

struct slot {
    struct cost *cost;
    double waited;
    bool is_shown;
};

/* One compiled function, with a slot for each instruction. */
struct body {
    struct function_code code;
    struct slot *slots;
};

static size_t index_of(const struct body *body, const struct location *location)
{
    return location->module == body->code.module
               ? function_code_find(&body->code, location->address)
               : SIZE_MAX;
}

/* A fault or an allocation has its own instruction's address. A timer sample has the next one's. */
static bool is_sampled_late(enum metric metric)
{
    return metric == METRIC_CPU || metric == METRIC_WALL || metric == METRIC_EVENT;
}

/* A call has two addresses, its start and its return. Their costs are summed in the first met. */
static void place_costs(struct listing *listing, struct body *body)
{
    struct place_costs *places = &listing->costs.addresses;
    for (struct place_cost *place = places->items; place < places->items + places->count; place++) {
        size_t index = index_of(body, place->location);
        if (index == SIZE_MAX)
            continue;
        size_t previous = function_code_previous(&body->code, listing->profile->symbols, index);
        if (previous != SIZE_MAX && is_sampled_late(listing->profile->metric) &&
            place->location->address == body->code.instructions[index].start)
            body->slots[previous].waited += place->cost.self.value;
        if (body->slots[index].cost)
            cost_add(body->slots[index].cost, &place->cost);
        else
            body->slots[index].cost = &place->cost;
    }
}

static void show_around(struct body *body, size_t index, uint64_t context)
{
    size_t before = context == 0 && index > 0 && body->slots[index - 1].waited > 0 ? 1 : context;
    for (size_t i = index > before ? index - before : 0; i < body->code.count; i++) {
        if (i > index && i - index > context)
            break;
        body->slots[i].is_shown = true;
    }
}

/* The annotated function's own frame. Around inlined code, the innermost of the user's. */
static const struct frame *frame_at(const struct listing *listing, const struct location *location)
{
    const struct frame *frame = &location->frames[location->frame_count - 1];
    for (size_t i = 0; i < location->frame_count; i++) {
        if (function_choice_has(listing->choice, location->frames[i].function))
            return &location->frames[i];
        if (!location->frames[i].is_system && frame > &location->frames[i])
            frame = &location->frames[i];
    }
    return frame;
}

static void describe(struct symbols *symbols, const struct body *body, struct listing_row *row)
{
    char *text = row->module->arch->disassemble(symbols_code(symbols, row->module, row->address),
                                                row->address);
    row->instruction = text ? text : xstrdup("(bad)");
    struct operation operation;
    instruction_decode(symbols, row->module, row->address, &operation);
    if (operation.target && (operation.opcode == OP_CALL ||
                             function_code_find(&body->code, operation.target) == SIZE_MAX)) {
        const struct location *location = symbols_lookup(symbols, row->module, operation.target);
        row->target = location->frames[location->frame_count - 1].function;
    }
}

static void add_rows(struct listing *listing, const struct body *body)
{
    struct symbols *symbols = listing->profile->symbols;
    const struct address_range *ranges = body->code.instructions;
    for (size_t i = 0; i < body->code.count; i++) {
        if (!body->slots[i].is_shown)
            continue;
        const struct frame *frame =
            frame_at(listing, symbols_lookup(symbols, body->code.module, ranges[i].start));
        bool continues =
            i > 0 && body->slots[i - 1].is_shown && ranges[i - 1].end == ranges[i].start;
        struct listing_row row = {
            .file = frame->file,
            .line = frame->line,
            .cost = body->slots[i].cost,
            .follows_gap = listing->count > 0 && !continues,
            .module = body->code.module,
            .address = ranges[i].start,
            .waited = body->slots[i].waited,
        };
        describe(symbols, body, &row);
        *ARRAY_PUSH(listing->rows, listing->count, listing->capacity) = row;
    }
}

/* Still shows the address and its cost if the code cannot be read. */
static void add_bare_address(struct listing *listing, const struct place_cost *place)
{
    const struct module *module = place->location->module;
    *ARRAY_PUSH(listing->rows, listing->count, listing->capacity) =
        (struct listing_row){place->frame->file, place->frame->line, &place->cost, .module = module,
                             .address = place->location->address};
    warnings_add(&listing->profile->warnings, "no-code",
                 "the instructions of %s cannot be shown: %s", module->name,
                 module->is_script      ? "its code is not kept; --frames native shows the runtime"
                 : module->is_generated ? "generated code is not kept"
                                        : "its file or the function's bounds are missing");
}

void listing_add_instructions(struct listing *listing)
{
    AUTO_FREE const struct place_cost **hot = NULL;
    size_t count = listing_hot_places(listing, &listing->costs.addresses, &hot);
    listing->has_instructions = true;
    for (size_t i = 0; i < count; i++) {
        if (!hot[i])
            continue;
        struct body body;
        function_code_init(&body.code, listing->profile->symbols, hot[i]->location->module,
                           hot[i]->location->address);
        body.slots = xcalloc(body.code.count, sizeof(*body.slots));
        if (index_of(&body, hot[i]->location) == SIZE_MAX)
            add_bare_address(listing, hot[i]);
        place_costs(listing, &body);
        for (size_t j = i; j < count && body.code.count > 0; j++) {
            size_t index = hot[j] ? index_of(&body, hot[j]->location) : SIZE_MAX;
            if (index != SIZE_MAX) {
                show_around(&body, index, listing->context);
                hot[j] = NULL;
            }
        }
        add_rows(listing, &body);
        function_code_deinit(&body.code);
        free(body.slots);
    }
}
