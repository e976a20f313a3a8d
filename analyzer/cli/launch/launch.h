/*
 * Runs `-- CMD...` under the library, for a command that takes OPTIONS_LAUNCH:
 *
 *     AUTO_LAUNCH struct launch launch = {0};
 *     int status = launch_init(&launch, arguments);
 *     if (status == STATUS_OK)
 *         status = launch_run(&launch);
 *     return status == STATUS_OK ? launch_exit_status(&launch) : status;
 */
#ifndef PROFINJ_CLI_LAUNCH_LAUNCH_H
#define PROFINJ_CLI_LAUNCH_LAUNCH_H

#include "analyzer/cli/arguments.h"
#include "analyzer/cli/launch/child.h"
#include "preload/common/settings.h"

struct launch {
    char **program;
    struct environment environment;
    struct settings settings; /* as the library will see them */
    char *out;                /* settings.out, with "~" expanded */
    bool keeps_modules;       /* the caller sets it to have modules copied while the program runs */
    bool names_run;           /* the first process is not profiled, so profinj names the run */

    char *problem; /* why not, or NULL */

    /* Of the last run. */
    struct child child;
    char *run_directory; /* NULL if nothing was recorded */
};

/*
 * Finds the library and the program, and warns if the program cannot be profiled. Options override
 * PROFINJ_ variables. Returns an exit_status, after a message if it is not STATUS_OK.
 */
int launch_init(struct launch *launch, const struct arguments *arguments);
void launch_deinit(struct launch *launch);

/*
 * Runs the program to its end and tidies its run. Each call makes a new run, unless the user named
 * it. Returns STATUS_OK if the program started, whatever its own status.
 */
int launch_run(struct launch *launch);

/* What a command returns to end as the program did, by a signal too. */
int launch_exit_status(const struct launch *launch);

#define AUTO_LAUNCH __attribute__((cleanup(launch_deinit)))

#endif
