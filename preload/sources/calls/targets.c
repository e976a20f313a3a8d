#include "preload/sources/calls/targets.h"

#include <string.h>

#include "preload/sources/calls/instrumented.h"

struct search {
    struct call_targets *targets;
    bool has_hook;
    bool is_past_program;
};

static bool make_room(struct call_targets *targets)
{
    if (targets->count < targets->capacity)
        return true;
    size_t capacity = 2 * targets->capacity + 64;
    struct call_target *items = memory_map(capacity * sizeof *items);
    if (!items)
        return false;
    if (targets->items) {
        memcpy(items, targets->items, targets->count * sizeof *items);
        memory_unmap(targets->items, targets->capacity * sizeof *items);
    }
    targets->items = items;
    targets->capacity = capacity;
    return true;
}

static void add_if_match(const struct search *search, struct call_name *name,
                         const struct function_symbol *symbol)
{
    bool is_any = name->text.length == 1 && name->text.start[0] == '*';
    enum name_match match = is_any ? MATCH_WHOLE : function_name_match(name->text, symbol->name);
    if (match == MATCH_NONE || match < name->best)
        return;
    enum symbol_piece piece = symbol_piece(symbol->name);
    bool is_instrumented = search->has_hook && instrumented_has_hook(symbol);
    /* Instrumented clones and parts report the address of the function itself. */
    if (piece == PIECE_COLD || (is_instrumented ? piece != PIECE_FUNCTION : is_any) ||
        !make_room(search->targets))
        return;
    name->min_piece = match > name->best ? piece : MIN(name->min_piece, piece);
    name->best = match;
    search->targets->items[search->targets->count++] = (struct call_target){
        .address = symbol->is_indirect ? (uintptr_t)arch_resolve_ifunc((void *)symbol->address)
                                       : symbol->address,
        .name = name,
        .match = match,
        .piece = piece,
        .is_instrumented = is_instrumented,
    };
}

/* The program's `app::step` stays a match for "step", though libc has a `step` too. */
static void promote_program_matches(struct call_targets *targets)
{
    for (size_t i = 0; i < targets->count; i++)
        if (targets->items[i].match == targets->items[i].name->best)
            targets->items[i].match = MATCH_WHOLE;
    for (size_t i = 0; i < targets->count; i++)
        targets->items[i].name->best = MATCH_WHOLE;
}

static void visit(const struct function_symbol *symbol, void *argument)
{
    struct search *search = argument;
    if (!symbol->is_in_program && !search->is_past_program) {
        promote_program_matches(search->targets);
        search->is_past_program = true;
    }
    for (size_t i = 0; i < search->targets->name_count; i++)
        add_if_match(search, &search->targets->names[i], symbol);
}

static void keep_best(struct call_targets *targets)
{
    size_t kept = 0;
    for (size_t i = 0; i < targets->count; i++) {
        struct call_target target = targets->items[i];
        struct call_name *name = target.name;
        /* A call that continues into the ".part" of its function would count twice. */
        if (target.match != name->best ||
            (target.piece == PIECE_PART && name->min_piece != PIECE_PART))
            continue;
        target.is_first = !name->has_target;
        name->has_target = true;
        targets->items[kept++] = target;
    }
    targets->count = kept;
}

void call_targets_find(const char *list, struct call_targets *targets)
{
    size_t max_names = strlen(list) / 2 + 1;
    *targets = (struct call_targets){.names = memory_map(max_names * sizeof *targets->names)};
    for (struct substring text; targets->names && function_list_next(&list, &text);)
        targets->names[targets->name_count++].text = text;
    symbol_tables_visit(visit, &(struct search){targets, instrumented_calls_arrive(), false});
    keep_best(targets);
}
