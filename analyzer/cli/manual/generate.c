/* A step of the build: copies a template to stdout, and fills in the lines that name a part. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/commands/dispatch.h"
#include "analyzer/cli/manual/manual.h"

void for_each_command(void (*print)(const struct arguments *arguments))
{
    for (const struct command *const *command = commands; *command; command++) {
        struct arguments arguments;
        arguments_init(&arguments, *command);
        if (!(*command)->is_hidden)
            print(&arguments);
        arguments_deinit(&arguments);
    }
}

static void man_print_title(void)
{
    puts(".TH PROFINJ 1 \"\" \"profinj " PROFINJ_VERSION "\" \"User Commands\"");
}

static void copy_line(const char *line)
{
    static const struct {
        const char *mark;
        void (*print)(void);
    } parts[] = {
        {"@MAN_TITLE@", man_print_title},         {"@MAN_COMMANDS@", man_print_commands},
        {"@MAN_METRICS@", man_print_metrics},     {"@MAN_SETTINGS@", man_print_settings},
        {"@BASH_COMMANDS@", bash_print_commands}, {"@BASH_OPTIONS@", bash_print_options},
        {"@BASH_VALUES@", bash_print_values},     {"@ZSH_COMMANDS@", zsh_print_commands},
        {"@ZSH_OPTIONS@", zsh_print_options},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (strstr(line, parts[i].mark)) {
            parts[i].print();
            return;
        }
    }
    fputs(line, stdout);
}

int main(int argc, char **argv)
{
    FILE *template = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!template) {
        fputs("usage: generate TEMPLATE\n", stderr);
        return STATUS_BAD_USAGE;
    }
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, template) > 0;)
        copy_line(line);
    fclose(template);
    return fflush(stdout) != 0;
}
