/* --jit: has runtimes write perf maps or jitdump files, which name the code that they generate. */
#ifndef PROFINJ_LAUNCH_JIT_VARIABLES_H
#define PROFINJ_LAUNCH_JIT_VARIABLES_H

#include "analyzer/launch/environment.h"

/* What the user has set stays in force. */
void jit_variables_set(struct environment *environment);

#endif
