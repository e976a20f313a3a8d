/* profinj export: writes a run in the format of another tool. */
#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/export/formats.h"
#include "analyzer/render/messages.h"

static const struct {
    const char *name;
    void (*write)(struct profile *profile, FILE *out);
} formats[] = {
    {"folded", folded_write},
};

static int format;

static const char *format_choice(size_t index)
{
    return index < ARRAY_LENGTH(formats) ? formats[index].name : NULL;
}

static int run_export(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;
    formats[format].write(profile, stdout);
    warnings_print(&profile->warnings);
    return STATUS_OK;
}

const struct command command_export = {
    .name = "export",
    .operands = "[PATH...]",
    .summary = "Write a run in the format of another tool",
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"format", "FORMAT", "What to write", OPTION_CHOICE, &format, .letter = 'f',
             .choice = format_choice},
            {0},
        },
    .run = run_export,
};
