/* From a name as a user types it to a function of the profile. */
#ifndef PROFINJ_VIEWS_CALLS_FUNCTION_CHOICE_H
#define PROFINJ_VIEWS_CALLS_FUNCTION_CHOICE_H

#include "analyzer/profile/profile.h"

#define FUNCTION_CHOICE_HELP                                                            \
    "FUNCTION may leave out namespaces, template arguments and parameters. NAME@FILE, " \
    "NAME@FILE:LINE or NAME@MODULE picks one of several functions with the same name."

/* One function of the source. It may have been compiled into several modules. */
struct function_choice {
    const struct function *function; /* the heaviest of them */
    const struct module *module;     /* NULL, or the only one that counts */
};

bool function_choice_has(const struct function_choice *choice, const struct function *function);

/*
 * Chooses among the functions in the stacks of the gathered metrics. Returns an exit_status; where
 * that is not STATUS_OK, it has listed the candidates.
 */
int function_choose(const struct profile *profile, const char *name,
                    struct function_choice *choice);

#endif
