/* --help, from the tables of commands and options. */
#ifndef PROFINJ_CLI_HELP_H
#define PROFINJ_CLI_HELP_H

#include "analyzer/cli/arguments.h"

/* `commands` ends with NULL. */
void help_print_overview(const struct command *const *commands, FILE *out);
void help_print_command(const struct arguments *arguments, FILE *out);

/* "-m, --metric METRIC", with spaces in place of a missing letter. Free it. */
char *help_option_term(const struct option_spec *option);

/* An option's help with its choices, its default and its variable. Free it. */
char *help_describe_option(const struct option_spec *option);

#endif
