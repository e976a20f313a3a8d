/* The run that a launched program left behind. */
#ifndef PROFINJ_CLI_LAUNCH_RUN_DIRECTORY_H
#define PROFINJ_CLI_LAUNCH_RUN_DIRECTORY_H

#include "analyzer/cli/launch/child.h"

/*
 * The run called `name` under `out`. Without a name the library chose one, and it is the run with a
 * dump of the child. Returns NULL if there is none; free it.
 */
char *run_directory_find(const char *out, const char *name, const struct child *child);

/* Truncates killed processes' dumps to their used size, and saves binaries and JIT maps. */
void run_directory_tidy(const char *directory);

/* The same for one dump. It may be from any host if its process has exited. */
void run_directory_cut_dump(const char *path);

/* Makes the directory of a run that has no dump. Returns its path, or NULL. */
char *run_directory_create(const char *out, const char *name);

#endif
