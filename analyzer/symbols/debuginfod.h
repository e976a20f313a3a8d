/*
 * Asks the servers in DEBUGINFOD_URLS for a file. The client library brings curl and TLS with it,
 * so it is loaded only when the user has asked for this.
 */
#ifndef PROFINJ_SYMBOLS_DEBUGINFOD_H
#define PROFINJ_SYMBOLS_DEBUGINFOD_H

#include "analyzer/base/files.h"

enum debuginfod_kind {
    DEBUGINFOD_DEBUG,
    DEBUGINFOD_BINARY,
};

/* Why no server can be asked, or NULL. */
const char *debuginfod_obstacle(void);

/* Adds the path of the downloaded file, if a server had it. Several threads may call it. */
void debuginfod_fetch(enum debuginfod_kind kind, const char *build_id, struct path_list *list);

/* The errno of the last request that failed for another reason than a missing file, or 0. */
int debuginfod_last_error(void);

#endif
