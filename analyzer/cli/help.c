#include "analyzer/cli/help.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "preload/common/settings.h"

enum {
    COMMAND_COLUMN = 12,
    OPTION_COLUMN = 28,
    NARROW_HELP = 68,
};

static void print_entry(FILE *out, const char *term, size_t column, const char *meaning)
{
    if (strlen(term) + 4 > column)
        fprintf(out, "  %s\n%*s", term, (int)column, "");
    else
        fprintf(out, "  %-*s", (int)column - 2, term);
    text_print_wrapped(out, meaning, column, terminal_prose_width(out));
}

void help_print_overview(const struct command *const *commands, FILE *out)
{
    static const char *const lines[] = {
        "Usage: profinj COMMAND [options] [PATH...]",
        "",
        "Finds where a program spends its time, its memory and its page faults.",
        "",
        "  profinj record -- ./program    or    LD_PRELOAD=libprofinj.so ./program",
        "  profinj report",
        "",
        "Commands:",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++)
        terminal_print_line(out, STYLE_PLAIN, "%s", lines[i]);
    for (const struct command *const *command = commands; *command; command++) {
        if (!(*command)->is_hidden)
            print_entry(out, (*command)->name, COMMAND_COLUMN, (*command)->summary);
    }
    fputc('\n', out);
    text_print_wrapped(out,
                       "PATH is a dump, a run, or a directory of runs, of which the newest is "
                       "read; the default is profinj.data. 'profinj COMMAND --help' lists a "
                       "command's options, and 'profinj --version' prints the version.",
                       0, terminal_prose_width(out));
}

char *help_describe_option(const struct option_spec *option)
{
    if (option->choice) {
        AUTO_FREE char *choices = option_list_choices(option);
        return xasprintf("%s: %s", option->help, choices);
    }
    const struct setting *setting = option->setting;
    if (setting && setting->default_value)
        return xasprintf("%s (default: %s) [" SETTINGS_PREFIX "%s]", option->help,
                         setting->default_value, setting->name);
    if (setting)
        return xasprintf("%s [" SETTINGS_PREFIX "%s]", option->help, setting->name);
    return xasprintf("%s%s", option->help, option->type == OPTION_LIST ? "; may be repeated" : "");
}

char *help_option_term(const struct option_spec *option)
{
    const char letter[] = {'-', option->letter, ',', '\0'};
    bool is_switch = option_is_switch(option);
    const char *value = !is_switch ? option->placeholder : option->setting ? "[=on|off]" : "";
    return xasprintf("%3s --%s%s%s", option->letter ? letter : "", option->name,
                     is_switch ? "" : " ", value);
}

static void print_option(const struct option_spec *option, FILE *out)
{
    AUTO_FREE char *term = help_option_term(option);
    AUTO_FREE char *meaning = help_describe_option(option);
    print_entry(out, term, terminal_prose_width(out) < NARROW_HELP ? COMMAND_COLUMN : OPTION_COLUMN,
                meaning);
}

void help_print_command(const struct arguments *arguments, FILE *out)
{
    const struct command *command = arguments->command;
    terminal_print_line(out, STYLE_PLAIN, "Usage: profinj %s [options]%s%s", command->name,
                        command->operands ? " " : "", command->operands ? command->operands : "");
    fputc('\n', out);
    AUTO_FREE char *text =
        xasprintf("%s.\n%s", command->summary, command->description ? command->description : "");
    char *rest = text;
    for (const char *paragraph; (paragraph = strsep(&rest, "\n"));) {
        if (!*paragraph)
            continue;
        text_print_wrapped(out, paragraph, 0, terminal_prose_width(out));
        fputc('\n', out);
    }
    fputs("Options:\n", out);
    for (size_t i = 0; i < arguments->option_count; i++)
        print_option(&arguments->options[i], out);
}
