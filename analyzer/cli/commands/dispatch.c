#include "analyzer/cli/commands/dispatch.h"

#include <string.h>
#include <unistd.h>

#include "analyzer/cli/help.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/suggest.h"
#include "analyzer/views/render/messages.h"

#define COMMAND(name) extern const struct command command_##name;
#include "analyzer/cli/commands/list.h"
#undef COMMAND

const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "analyzer/cli/commands/list.h"
#undef COMMAND
    NULL,
};

static int refuse_command(const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (!(*command)->is_hidden)
            suggestion_offer(&suggestion, (*command)->name);
    }
    suggestion_offer(&suggestion, "--help");
    suggestion_offer(&suggestion, "--version");
    bool is_path = strchr(name, '/') || strchr(name, '.');
    if (is_path && access(name, F_OK) == 0)
        message_print("'%s' is not a command; 'profinj record -- CMD' profiles a program, and "
                      "'profinj report PATH' reads a profile",
                      name);
    else if (suggestion.best)
        message_print("'%s' is not a command; did you mean '%s'?", name, suggestion.best);
    else
        message_print("'%s' is not a command; see 'profinj --help'", name);
    return STATUS_BAD_USAGE;
}

static int parse_and_run(const struct command *command, char **words)
{
    __attribute__((cleanup(arguments_deinit))) struct arguments arguments;
    arguments_init(&arguments, command);
    if (!arguments_parse(&arguments, words))
        return STATUS_BAD_USAGE;
    if (arguments.help) {
        help_print_command(&arguments, stdout);
        return STATUS_OK;
    }
    return output_redirect(arguments.output) ? command->run(&arguments) : STATUS_BAD_INPUT;
}

int command_run(const char *name, char **words)
{
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return parse_and_run(*command, words);
    }
    return refuse_command(name);
}
