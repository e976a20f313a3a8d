/*
 * A command is a file in cli/commands that defines `const struct command command_NAME`, and a
 * row in cli/commands/list.h.
 */
#ifndef PROFINJ_CLI_COMMAND_H
#define PROFINJ_CLI_COMMAND_H

#include "analyzer/cli/option.h"

enum exit_status {
    STATUS_OK,
    STATUS_BAD_INPUT,
    STATUS_BAD_USAGE,
    STATUS_LIMIT_PASSED,
    /* Of a program that was to be launched, as in a shell. */
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 256, /* plus a signal's number: profinj ends by that signal */
};

/* The common options that a command takes. One of its own hides a common one of the same name. */
enum option_group {
    OPTIONS_PATHS = 1 << 0,     /* PATH... and -i */
    OPTIONS_METRIC = 1 << 1,    /* --metric */
    OPTIONS_BY = 1 << 2,        /* --by */
    OPTIONS_FORMAT = 1 << 3,    /* --format text|json|csv */
    OPTIONS_TRIM = 1 << 4,      /* --top, --min-percent, --min-samples */
    OPTIONS_SORT = 1 << 5,      /* --sort self|total */
    OPTIONS_FILTER = 1 << 6,    /* --focus, --ignore, --thread, --pid, --region, --from, --to */
    OPTIONS_FRAMES = 1 << 7,    /* --user-code, --no-inline, --merge-templates */
    OPTIONS_SYMBOLS = 1 << 8,   /* --debug-dir, --sysroot, --source-map, --debuginfod */
    OPTIONS_OUTPUT = 1 << 9,    /* -o FILE, which takes the place of stdout */
    OPTIONS_LAUNCH = 1 << 10,   /* one for each setting, --jit, and `-- CMD...` */
    OPTIONS_WRAPPERS = 1 << 11, /* --wrappers */

    /* What any command that reads stacks takes. */
    OPTIONS_PROFILE = OPTIONS_PATHS | OPTIONS_FILTER | OPTIONS_FRAMES | OPTIONS_SYMBOLS,
};

struct arguments;

struct command {
    const char *name;
    const char *operands;    /* for the usage line: "FUNCTION [PATH...]" */
    const char *summary;     /* one line that starts with a capital and has no full stop */
    const char *description; /* optional: whole sentences; "\n" starts a paragraph */
    unsigned groups;         /* option_group bits */
    const struct option_spec *options;       /* optional: its own, ended by {0} */
    bool is_hidden;                          /* from the help */
    int (*run)(struct arguments *arguments); /* returns an exit_status */
};

#endif
