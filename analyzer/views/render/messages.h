/* The analyzer's messages on stderr. Control codes are escaped. No format ends with a newline. */
#ifndef PROFINJ_VIEWS_RENDER_MESSAGES_H
#define PROFINJ_VIEWS_RENDER_MESSAGES_H

#include "analyzer/base/warnings.h"
#include "analyzer/views/render/json.h"

/* Prints "profinj: " and one line. */
__attribute__((format(printf, 1, 2))) void message_print(const char *format, ...);

/* Prints "profinj: warning: " and one line for each, after what stdout holds so far. */
void warnings_print(const struct warnings *warnings);

/* Writes the member "warnings": [{"code": ..., "text": ...}]. */
void warnings_write_json(const struct warnings *warnings, struct json *json);

#endif
