/* --jit: has runtimes write perf maps or jitdump files, which name the code that they generate. */
#ifndef PROFINJ_CLI_LAUNCH_JIT_VARIABLES_H
#define PROFINJ_CLI_LAUNCH_JIT_VARIABLES_H

#include "analyzer/cli/launch/environment.h"

/* What the user has set stays in force. */
void jit_variables_set(struct environment *environment);

#endif
