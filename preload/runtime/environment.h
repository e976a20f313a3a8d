/* Reads the settings from the environment, and passes the run on to children. Only at the start. */
#ifndef PROFINJ_RUNTIME_ENVIRONMENT_H
#define PROFINJ_RUNTIME_ENVIRONMENT_H

#include "preload/dump/writer.h"

/* The working directory at the start, or "". */
const char *environment_directory(void);

/* Fills in `process`. Returns false if this process is not to be profiled. */
bool environment_read(void);

/* Makes children join this run, wherever they are started. */
void environment_export(bool has_dump);

/* Keeps the arguments, which the program may overwrite. */
void environment_keep_command(int count, char **arguments);

/* Writes the directory and the settings. */
void environment_record(struct writer *writer);

void environment_record_command(struct writer *writer);

#endif
