/* Standard output: where it goes, and whether all of it arrived. */
#ifndef PROFINJ_CLI_OUTPUT_H
#define PROFINJ_CLI_OUTPUT_H

#include <stdbool.h>

/* From here on a closed pipe does not kill profinj, so that its exit status keeps its meaning. */
void output_init(void);

/*
 * Sends stdout to `path`, unless that is NULL or "-". A file that is there keeps its contents
 * until output_finish() sees that the command worked. On failure, says why and returns false.
 */
bool output_redirect(const char *path);

/* Returns `status`, or STATUS_BAD_INPUT after a message if the output could not be written. */
int output_finish(int status);

#endif
