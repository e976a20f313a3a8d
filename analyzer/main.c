/* profinj: picks the command, runs it, and ends as it asks. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "analyzer/cli/commands/dispatch.h"
#include "analyzer/cli/help.h"
#include "analyzer/cli/output.h"

static int dispatch(const char *name, char **words)
{
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0 || strcmp(name, "version") == 0) {
        puts("profinj " PROFINJ_VERSION);
        return STATUS_OK;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        if (words[0] && words[0][0] != '-' && strcmp(words[0], "help") != 0)
            return dispatch(words[0], (char *[]){"--help", NULL});
        help_print_overview(commands, stdout);
        return STATUS_OK;
    }
    return command_run(name, words);
}

/* The parent then sees what it would have seen of a launched program. */
static int end_by_signal(int number)
{
    /* A core file of profinj would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(commands, stderr);
        return STATUS_BAD_USAGE;
    }
    output_init();
    int status = output_finish(dispatch(argv[1], argv + 2));
    return status > STATUS_SIGNAL ? end_by_signal(status - STATUS_SIGNAL) : status;
}
