/* profinj: picks the command, parses its options and runs it. */
#include <string.h>
#include <unistd.h>

#include "analyzer/cli/arguments.h"
#include "analyzer/cli/help.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/suggest.h"
#include "analyzer/render/messages.h"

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

static int run_command(const struct command *command, char **words)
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

static int dispatch(const char *name, char **words)
{
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0 || strcmp(name, "version") == 0) {
        puts("profinj " PROFINJ_VERSION);
        return STATUS_OK;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        if (words[0] && words[0][0] != '-' && strcmp(words[0], "help") != 0)
            return dispatch(words[0], (char *[]){"--help", NULL});
        help_print_overview(stdout);
        return STATUS_OK;
    }
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return run_command(*command, words);
    }
    return refuse_command(name);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return STATUS_BAD_USAGE;
    }
    output_init();
    return output_finish(dispatch(argv[1], argv + 2));
}
