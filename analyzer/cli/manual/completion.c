#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/cli/manual/manual.h"

static bool takes(const struct option_spec *option, const char *placeholder)
{
    return option->placeholder && strcmp(option->placeholder, placeholder) == 0;
}

static bool takes_file(const struct option_spec *option)
{
    return takes(option, "FILE") || takes(option, "PATH");
}

static void print_choices(const struct option_spec *option)
{
    for (size_t i = 0; option->choice(i); i++)
        printf("%s%s", i ? " " : "", option->choice(i));
}

static void print_bash_command(const struct arguments *arguments)
{
    printf("    echo %s\n", arguments->command->name);
}

void bash_print_commands(void)
{
    for_each_command(print_bash_command);
}

static void print_bash_options(const struct arguments *arguments)
{
    printf("    %s) echo", arguments->command->name);
    for (size_t i = 0; i < arguments->option_count; i++)
        printf(" --%s", arguments->options[i].name);
    puts(" ;;");
}

void bash_print_options(void)
{
    for_each_command(print_bash_options);
}

static void print_bash_values(const struct arguments *arguments)
{
    const char *command = arguments->command->name;
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct option_spec *option = &arguments->options[i];
        if (option_is_switch(option))
            continue;
        printf("    %s:--%s", command, option->name);
        if (option->letter)
            printf(" | %s:-%c", command, option->letter);
        printf(") echo %s", option->choice         ? "choice "
                            : takes(option, "DIR") ? "directory"
                            : takes_file(option)   ? "file"
                                                   : "text");
        if (option->choice)
            print_choices(option);
        puts(" ;;");
    }
}

void bash_print_values(void)
{
    for_each_command(print_bash_values);
}

static void print_zsh_command(const struct arguments *arguments)
{
    AUTO_FREE char *entry =
        xasprintf("%s:%s", arguments->command->name, arguments->command->summary);
    AUTO_FREE char *quoted = text_shell_quoted(entry);
    printf("        %s\n", quoted);
}

void zsh_print_commands(void)
{
    for_each_command(print_zsh_command);
}

/* One word for _arguments: '*--name=[help]:VALUE:action'. */
static void print_zsh_option(const struct option_spec *option, const char *spelling)
{
    bool has_value = !option_is_switch(option);
    const char *joint = spelling[1] == '-' ? "=" : "+";
    printf("            '%s%s%s[", option->type == OPTION_LIST ? "*" : "", spelling,
           has_value ? joint : "");
    for (const char *c = option->help; *c; c++)
        printf(*c == '\'' ? "'\\%c'" : strchr("[]:\\", *c) ? "\\%c" : "%c", *c);
    putchar(']');
    if (has_value)
        printf(":%s:", option->name);
    if (option->choice) {
        putchar('(');
        print_choices(option);
        putchar(')');
    } else if (has_value) {
        fputs(takes(option, "DIR") ? "_files -/" : takes_file(option) ? "_files" : " ", stdout);
    }
    puts("'");
}

static void print_zsh_options(const struct arguments *arguments)
{
    printf("    %s)\n        specs=(\n", arguments->command->name);
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct option_spec *option = &arguments->options[i];
        AUTO_FREE char *name = xasprintf("--%s", option->name);
        print_zsh_option(option, name);
        if (option->letter)
            print_zsh_option(option, (char[]){'-', option->letter, '\0'});
    }
    puts("        ) ;;");
}

void zsh_print_options(void)
{
    for_each_command(print_zsh_options);
}
