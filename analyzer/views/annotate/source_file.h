/* The text of a source file, by line. */
#ifndef PROFINJ_VIEWS_ANNOTATE_SOURCE_FILE_H
#define PROFINJ_VIEWS_ANNOTATE_SOURCE_FILE_H

#include "analyzer/symbols/symbols.h"

struct source_file {
    const char *file; /* as the debug information names it */
    const char *path; /* where it was read; NULL if it is missing */
    bool is_newer;    /* than the module, so its lines may have moved */
    char *text;
    char **lines;
    size_t line_count;
    size_t line_capacity;
};

/* `file` is a frame's. One that cannot be read has no lines. */
void source_file_init(struct source_file *source, struct symbols *symbols,
                      const struct module *module, const char *file);
void source_file_deinit(struct source_file *source);

/* Adds a warning if the file is missing, or newer than the module. */
void source_file_warn(const struct source_file *source, const struct module *module,
                      struct warnings *warnings);

/* A line, counted from 1, without its end; it may hold any bytes. NULL if there is none. */
const char *source_file_line(const struct source_file *source, uint32_t line);

#endif
