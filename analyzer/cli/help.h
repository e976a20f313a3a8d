/* --help, from the tables of commands and options. */
#ifndef PROFINJ_CLI_HELP_H
#define PROFINJ_CLI_HELP_H

#include "analyzer/cli/arguments.h"

void help_print_overview(FILE *out);
void help_print_command(const struct arguments *arguments, FILE *out);

/* An option's help with its choices, its default and its variable. Free it. */
char *help_describe_option(const struct option_spec *option);

#endif
