/* profinj record: runs a program under the library. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/cli/commands/dispatch.h"
#include "analyzer/cli/launch/repeat.h"
#include "analyzer/symbols/from_dump.h"
#include "analyzer/views/render/messages.h"

static bool wants_report;
static uint64_t repeat = 1;

/* The library's closing line never comes from a program that was killed. */
static void point_to_profile(const struct launch *launch)
{
    int status = launch->child.wait_status;
    if (!WIFSIGNALED(status) || launch->settings.quiet || !isatty(STDERR_FILENO))
        return;
    AUTO_FREE char *quoted = text_shell_quoted(launch->run_directory);
    message_print("the program was ended by a signal (%s); read its profile with: "
                  "profinj report %s",
                  strsignal(WTERMSIG(status)), quoted);
}

static int run_record(struct arguments *arguments)
{
    if (repeat == 0)
        return usage_error(arguments, "--repeat must be at least 1");
    AUTO_LAUNCH struct launch launch = {0};
    int status = launch_init(&launch, arguments);
    launch.keeps_modules = true;
    if (status == STATUS_OK)
        status = launch_repeat(&launch, repeat);
    if (status != STATUS_OK)
        return status;
    if (launch.run_directory)
        symbols_keep_run(launch.run_directory);
    if (launch.run_directory && wants_report)
        command_run("report", (char *[]){"--", launch.run_directory, NULL});
    else if (launch.run_directory)
        point_to_profile(&launch);
    else if (wants_report)
        message_print("nothing was recorded, so there is no report");
    return launch_exit_status(&launch);
}

const struct command command_record = {
    .name = "record",
    .operands = "[--] CMD...",
    .summary = "Run a program under the library",
    .description =
        "It ends as CMD does, and passes signals on to it. An option takes the place of the "
        "variable in brackets, which also works with plain LD_PRELOAD=libprofinj.so.",
    .groups = OPTIONS_LAUNCH,
    .options =
        (const struct option_spec[]){
            {"report", NULL, "Print the overview when CMD has ended", OPTION_FLAG,
             .target = &wants_report},
            {"repeat", "N", "Run CMD N times into one run, whose repetitions diff tells apart",
             OPTION_COUNT, .target = &repeat},
            {0},
        },
    .run = run_record,
};
