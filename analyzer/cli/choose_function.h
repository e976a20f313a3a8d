/* Finds the function of the profile that a name on the command line refers to. */
#ifndef PROFINJ_CLI_CHOOSE_FUNCTION_H
#define PROFINJ_CLI_CHOOSE_FUNCTION_H

#include "analyzer/views/calls/function_choice.h"

#define FUNCTION_CHOICE_HELP                                                            \
    "FUNCTION may leave out namespaces, template arguments and parameters. NAME@FILE, " \
    "NAME@FILE:LINE or NAME@MODULE picks one of several functions with the same name."

/*
 * Chooses among the functions in the stacks of the gathered metrics. Returns an exit_status; where
 * that is not STATUS_OK, it has listed the candidates.
 */
int function_choose(const struct profile *profile, const char *name,
                    struct function_choice *choice);

#endif
