/* The table of all commands, and how one is run by its name. */
#ifndef PROFINJ_CLI_COMMANDS_DISPATCH_H
#define PROFINJ_CLI_COMMANDS_DISPATCH_H

#include "analyzer/cli/command.h"

/* Ended by NULL. */
extern const struct command *const commands[];

/* Parses `words`, up to a NULL, and runs the command of that name. Returns an exit_status. */
int command_run(const char *name, char **words);

#endif
