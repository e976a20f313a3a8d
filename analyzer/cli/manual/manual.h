/* The parts of the man page and of the shells' completions that come from the tables. */
#ifndef PROFINJ_CLI_MANUAL_MANUAL_H
#define PROFINJ_CLI_MANUAL_MANUAL_H

#include "analyzer/cli/arguments.h"

/* Calls `print` for each command that is not hidden, with its options gathered. */
void for_each_command(void (*print)(const struct arguments *arguments));

void man_print_commands(void);
void man_print_metrics(void);
void man_print_settings(void);

void bash_print_commands(void);
void bash_print_options(void);
void bash_print_values(void);
void zsh_print_commands(void);
void zsh_print_options(void);

#endif
