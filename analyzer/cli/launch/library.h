/* Where libprofinj.so is, and its place in LD_PRELOAD. */
#ifndef PROFINJ_CLI_LAUNCH_LIBRARY_H
#define PROFINJ_CLI_LAUNCH_LIBRARY_H

#include "analyzer/cli/launch/environment.h"

/*
 * An absolute path that can stand in LD_PRELOAD, to the library that was built or installed with
 * this program. Free it. Returns NULL after a message.
 */
char *library_find(void);

/* Puts `path` in LD_PRELOAD, in place of any other copy. NULL only removes those. */
void library_preload(struct environment *environment, const char *path);

#endif
