/*
 * Finds the function that a line of optimised JavaScript belongs to.
 *
 * The jitdump of V8 does not say what was inlined, and in Node 20 its lines have the wrong file
 * name or none that is readable. But a function that is worth inlining has mostly been compiled
 * alone before, and that version has the same lines and columns.
 */
#ifndef PROFINJ_SYMBOLS_V8_LINES_H
#define PROFINJ_SYMBOLS_V8_LINES_H

#include "analyzer/symbols/jit_table.h"

/* A version of the function that this line of `version` belongs to; NULL if that is not clear. */
const struct jit_version *v8_line_owner(const struct jit_table *table,
                                        const struct jit_version *version,
                                        const struct jit_line *line);

#endif
