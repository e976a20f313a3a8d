#include "analyzer/cli/choose_function.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/function_name.h"
#include "analyzer/profile/rows.h"
#include "analyzer/views/render/messages.h"

enum {
    MAX_LISTED = 12
};

struct candidate {
    const struct function *function;
    double share; /* of profile.metric, with what it calls */
    enum name_fit fit;
};

/* Heaviest first. */
struct candidates {
    struct candidate *items;
    size_t count;
    size_t capacity;
};

static void add_candidates(const struct profile *profile, enum metric metric, bool *is_listed,
                           struct candidates *candidates)
{
    struct rows rows;
    rows_init(profile, metric, &(struct rows_options){.sort_by_total = true}, &rows);
    bool has_share = metric == profile->metric && rows.total.value > 0;
    for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
        if (!row->function || is_listed[row->function->id])
            continue;
        is_listed[row->function->id] = true;
        *ARRAY_PUSH(candidates->items, candidates->count, candidates->capacity) =
            (struct candidate){row->function,
                               .share = has_share ? row->total.value / rows.total.value : 0};
    }
    rows_deinit(&rows);
}

static struct candidates list_functions(const struct profile *profile)
{
    struct candidates candidates = {0};
    AUTO_FREE bool *is_listed = xcalloc(symbols_function_count(profile->symbols), sizeof(bool));
    add_candidates(profile, profile->metric, is_listed, &candidates);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric != profile->metric && profile->gathered & METRIC_BIT(metric))
            add_candidates(profile, metric, is_listed, &candidates);
    }
    return candidates;
}

static enum name_fit fit_of(struct symbols *symbols, const struct function *function,
                            const char *typed)
{
    AUTO_FREE char *owner = xstrndup(function->name, function_owner_length(function));
    enum name_fit fit =
        strcmp(function->name, typed) == 0 ? FIT_WHOLE : function_name_fit(owner, typed);
    /* A name as a report shows it must be accepted. */
    if (fit < FIT_PLAIN && strcmp(symbols_short_name(symbols, function), typed) == 0)
        return FIT_PLAIN;
    /* Both a name and a path may hold "@" themselves. */
    for (const char *at = strchr(typed, '@'); at && fit < FIT_TAIL; at = strchr(at + 1, '@')) {
        AUTO_FREE char *name = xstrndup(typed, at - typed);
        enum name_fit part = fit_of(symbols, function, name);
        if (part > FIT_SIMILAR && !function_is_at(function, at + 1))
            part = FIT_SIMILAR;
        fit = part > fit ? part : fit;
    }
    return fit;
}

/* Keeps the candidates that fit best, and returns how well. */
static enum name_fit keep_best(struct symbols *symbols, const char *typed,
                               struct candidates *candidates)
{
    enum name_fit best = FIT_NONE;
    for (size_t i = 0; i < candidates->count; i++) {
        struct candidate *candidate = &candidates->items[i];
        candidate->fit = fit_of(symbols, candidate->function, typed);
        best = candidate->fit > best ? candidate->fit : best;
    }
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        if (candidates->items[i].fit == best)
            candidates->items[kept++] = candidates->items[i];
    }
    candidates->count = kept;
    return best;
}

/* The shortest name that selects only this candidate. Free it. */
static char *spell(const struct candidates *candidates, const struct function *function)
{
    bool is_name_shared = false;
    bool is_place_shared = false;
    AUTO_FREE char *place =
        function->file ? xasprintf("%s:%u", basename(function->file), function->line) : NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct function *other = candidates->items[i].function;
        if (other == function || strcmp(other->name, function->name) != 0)
            continue;
        is_name_shared = true;
        is_place_shared |= place && function_is_at(other, place);
    }
    if (!is_name_shared)
        return xstrdup(function->name);
    if (is_place_shared)
        return xasprintf("%s@%s:%u", function->name, function->file, function->line);
    return xasprintf("%s@%s", function->name, place ? place : function->module->name);
}

static void print_candidates(const struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count && i < MAX_LISTED; i++) {
        AUTO_FREE char *name = spell(candidates, candidates->items[i].function);
        AUTO_FREE char *quoted = text_shell_quoted(name);
        text_print(stderr, "  %6s  %s\n", readable_share(candidates->items[i].share).text, quoted);
    }
    if (candidates->count > MAX_LISTED)
        fprintf(stderr, "  and %zu more\n", candidates->count - MAX_LISTED);
}

static int choose_among(const struct candidates *candidates, const char *name,
                        struct function_choice *choice)
{
    const struct function *first = candidates->items[0].function;
    const char *at = strrchr(name, '@');
    bool names_module = at && strcmp(at + 1, first->module->name) == 0;
    *choice = (struct function_choice){first, names_module ? first->module : NULL,
                                       .has_regions = !strstr(name, "[OpenMP")};
    for (size_t i = 1; i < candidates->count; i++) {
        if (!function_choice_has(choice, candidates->items[i].function)) {
            message_print("'%s' matches %zu functions; give one of:", name, candidates->count);
            return STATUS_BAD_USAGE;
        }
    }
    return STATUS_OK;
}

int function_choose(const struct profile *profile, const char *name, struct function_choice *choice)
{
    struct candidates candidates = list_functions(profile);
    enum name_fit fit = keep_best(profile->symbols, name, &candidates);
    int status = STATUS_BAD_INPUT;
    if (fit > FIT_SIMILAR && candidates.count > 0)
        status = choose_among(&candidates, name, choice);
    else
        message_print("no function '%s' has samples of %s%s", name,
                      metric_table[profile->metric].name,
                      candidates.count == 0 ? ", and no other has"
                      : fit == FIT_SIMILAR  ? "; did you mean one of these?"
                                            : "; these have the most:");
    if (status != STATUS_OK) {
        print_candidates(&candidates);
        warnings_print(&profile->warnings);
    }
    free(candidates.items);
    return status;
}
