#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/help.h"
#include "analyzer/cli/manual/manual.h"
#include "analyzer/profile/metrics.h"
#include "preload/common/settings.h"

/* Prints a macro, or none, and a line in which roff takes every character as it stands. */
__attribute__((format(printf, 2, 3))) static void print_roff(const char *macro, const char *format,
                                                             ...)
{
    va_list list;
    va_start(list, format);
    AUTO_FREE char *text = xvasprintf(format, list);
    va_end(list);
    printf("%s\\&", macro);
    for (const char *c = text; *c; c++) {
        const char *escape = *c == '-'    ? "\\-"
                             : *c == '\\' ? "\\e"
                             : *c == '\'' ? "\\(aq"
                             : *c == '"'  ? "\\(dq"
                             : *c == '\n' ? "\n.PP\n\\&"
                                          : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*c);
    }
    putchar('\n');
}

static void print_command(const struct arguments *arguments)
{
    const struct command *command = arguments->command;
    print_roff(".SS ", "profinj %s [options] %s", command->name,
               command->operands ? command->operands : "");
    print_roff("", "%s. %s", command->summary, command->description ? command->description : "");
    for (size_t i = 0; i < arguments->option_count; i++) {
        AUTO_FREE char *term = help_option_term(&arguments->options[i]);
        AUTO_FREE char *meaning = help_describe_option(&arguments->options[i]);
        print_roff(".TP\n.B ", "%s", term + strspn(term, " "));
        print_roff("", "%s.", meaning);
    }
}

void man_print_commands(void)
{
    for_each_command(print_command);
}

void man_print_metrics(void)
{
    for (const struct metric_info *info = metric_table; info < metric_table + METRIC_COUNT;
         info++) {
        print_roff(".TP 14\n.B ", "%s", info->name);
        print_roff("", "%s (%s).", info->title, metric_unit_name(info->unit));
    }
}

void man_print_settings(void)
{
    for (size_t i = 0; i < settings_count; i++) {
        const struct setting *setting = &settings_table[i];
        print_roff(".TP\n.B ", SETTINGS_PREFIX "%s", setting->name);
        print_roff("", "%s. It takes %s.", setting->help, setting->accepted);
        if (setting->default_value)
            print_roff("", "The default is %s.", setting->default_value);
    }
}
