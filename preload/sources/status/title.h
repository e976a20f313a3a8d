/* The title that a process gives itself by overwriting its arguments, as `ps` would show it. */
#ifndef PROFINJ_SOURCES_STATUS_TITLE_H
#define PROFINJ_SOURCES_STATUS_TITLE_H

#include "preload/dump/writer.h"

/* Call it before main(), with argv[0]. */
void title_watch(const char *first_argument);

/* A process image begins. */
void title_start(void);

/* Writes the title if it has changed. Needs a work stack, and may be in a signal handler. */
void title_record(struct writer *writer, bool is_last);

#endif
