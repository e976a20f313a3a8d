/* The function that `callers` or `annotate` is about. */
#ifndef PROFINJ_VIEWS_CALLS_FUNCTION_CHOICE_H
#define PROFINJ_VIEWS_CALLS_FUNCTION_CHOICE_H

#include <string.h>

#include "analyzer/profile/profile.h"

/* One function of the source. It may have been compiled into several modules. */
struct function_choice {
    const struct function *function; /* the heaviest of them */
    const struct module *module;     /* NULL, or the only one that counts */
};

static inline bool function_choice_has(const struct function_choice *choice,
                                       const struct function *function)
{
    const struct function *chosen = choice->function;
    if (function == chosen)
        return true;
    return function->file && function->file == chosen->file && function->line == chosen->line &&
           (!choice->module || function->module == choice->module) &&
           strcmp(function->name, chosen->name) == 0;
}

#endif
