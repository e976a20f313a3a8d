/* The function in the source that a scope is an instance of: its name and where it is defined. */
#ifndef PROFINJ_SYMBOLS_SOURCE_FUNCTIONS_H
#define PROFINJ_SYMBOLS_SOURCE_FUNCTIONS_H

#include "analyzer/symbols/line_table.h"
#include "analyzer/symbols/scopes.h"
#include "analyzer/symbols/symbol_table.h"

struct source_function {
    char *name;       /* NULL if it cannot be read */
    const char *file; /* NULL if unknown */
    uint32_t line;
    const struct function *interned; /* for the user to fill in */
};

/* Those of one libdw session and its split units. Set the first four fields; the rest is zero. */
struct source_functions {
    const struct symbol_table *symbols;
    const struct range_index *code;
    const struct dwarf_view *view;
    const struct dwarf_view *shared; /* dwz's file */
    struct known_function *functions;
    struct known_unit *units;
};

/* `lines` is the table of the tree's unit, or NULL. The result belongs to `functions`. */
struct source_function *source_functions_get(struct source_functions *functions,
                                             const struct scope_tree *tree, struct scope *scope,
                                             struct line_table *lines);
void source_functions_deinit(struct source_functions *functions);

#endif
