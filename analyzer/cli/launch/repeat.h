/* `record --repeat`: runs a program several times into one run. */
#ifndef PROFINJ_CLI_LAUNCH_REPEAT_H
#define PROFINJ_CLI_LAUNCH_REPEAT_H

#include "analyzer/cli/launch/launch.h"

/* As launch_run(), `count` times or until the program fails. Notes each span for `diff`. */
int launch_repeat(struct launch *launch, uint64_t count);

#endif
