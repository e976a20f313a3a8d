/* profinj export: writes a run as a page for the browser, or in the format of another tool. */
#include <unistd.h>

#include "analyzer/cli/load.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/render/messages.h"

static int format_index = NOT_GIVEN;
static bool no_source;

static const char *format_choice(size_t index)
{
    const struct export_format *format = export_format_at(index);
    return format ? format->name : NULL;
}

static const struct export_format *chosen_format(const struct arguments *arguments)
{
    if (format_index != NOT_GIVEN)
        return export_format_at(format_index);
    const struct export_format *implied =
        arguments->output ? export_format_of_path(arguments->output) : NULL;
    return implied ? implied : export_format_at(0);
}

static int run_export(struct arguments *arguments)
{
    const struct export_format *format = chosen_format(arguments);
    if (format->is_binary && isatty(STDOUT_FILENO))
        return usage_error(arguments, "%s is a binary format, not for a terminal; add -o profile%s",
                           format->name, format->endings[0]);
    struct query query = arguments_query(arguments);
    export_format_prepare(format, &query);
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;
    format->write(&(struct export_job){profile, stdout, no_source});
    warnings_print(&profile->warnings);
    return STATUS_OK;
}

const struct command command_export = {
    .name = "export",
    .operands = "[PATH...]",
    .summary = "Write a page for the browser, or a file for another tool",
    .description = "html is one file that needs no network, with a flame graph, tables, source and "
                   "a timeline. "
                   "html, pprof and callgrind hold every metric, and --metric picks the one that "
                   "is shown first. "
                   "The other formats hold that one alone.",
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"format", "FORMAT",
             "What to write (default: what the name after -o implies, or else folded)",
             OPTION_CHOICE, &format_index, .letter = 'f', .choice = format_choice},
            {"no-source", NULL, "Leave the text of source files out of the page", OPTION_FLAG,
             .target = &no_source},
            {0},
        },
    .run = run_export,
};
