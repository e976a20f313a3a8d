/* The function that `callers` or `annotate` is about. */
#ifndef PROFINJ_VIEWS_CALLS_FUNCTION_CHOICE_H
#define PROFINJ_VIEWS_CALLS_FUNCTION_CHOICE_H

#include <string.h>

#include "analyzer/profile/profile.h"

/* One function of the source. It may have been compiled into several modules. */
struct function_choice {
    const struct function *function; /* the heaviest of them */
    const struct module *module;     /* NULL, or the only one that counts */
    bool has_regions;                /* its OpenMP regions count as part of it */
};

/* Whether the two are one function and its OpenMP regions, in any combination. */
static inline bool function_shares_regions(const struct function *a, const struct function *b)
{
    if (a->module != b->module || (a->file && b->file && a->file != b->file))
        return false;
    return function_is_region_of(a, b->name) || function_is_region_of(b, a->name) ||
           (a->name == b->name && a->name[function_owner_length(a)]);
}

static inline bool function_choice_has(const struct function_choice *choice,
                                       const struct function *function)
{
    const struct function *chosen = choice->function;
    if (function == chosen || (choice->has_regions && function_shares_regions(function, chosen)))
        return true;
    return function->file && function->file == chosen->file && function->line == chosen->line &&
           (!choice->module || function->module == choice->module) &&
           strcmp(function->name, chosen->name) == 0;
}

#endif
