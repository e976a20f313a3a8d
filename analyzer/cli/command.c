#include "analyzer/cli/command.h"

const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "analyzer/commands/list.h"
#undef COMMAND
    NULL,
};
