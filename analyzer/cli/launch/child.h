/* Runs a program transparently: it inherits profinj's state, and gets the signals sent to it. */
#ifndef PROFINJ_CLI_LAUNCH_CHILD_H
#define PROFINJ_CLI_LAUNCH_CHILD_H

#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "analyzer/cli/launch/environment.h"

/* A program that has ended. */
struct child {
    pid_t pid;
    int wait_status;
    uint64_t start_realtime_ns;
    uint64_t elapsed_ns;
    struct rusage usage; /* with the descendants that it waited for */
};

/*
 * Starts the program, passes signals on to it, and waits for its end. Returns 0, or the errno
 * value that kept it from starting.
 */
int child_run(char **words, const struct environment *environment, struct child *child);

#endif
