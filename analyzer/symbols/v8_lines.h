/*
 * Finds the function that a line of optimised JavaScript belongs to.
 *
 * The jitdump of V8 does not say what was inlined, and in Node 20 its lines have the wrong file
 * name or none that is readable. But a function runs unoptimised first, and that version has the
 * same lines and columns.
 */
#ifndef PROFINJ_SYMBOLS_V8_LINES_H
#define PROFINJ_SYMBOLS_V8_LINES_H

#include "analyzer/symbols/jit_table.h"

/*
 * A version of the function with this line of `version`, whose own function starts at
 * `first_line`; NULL if that is not clear.
 */
const struct jit_version *v8_line_owner(const struct jit_table *table,
                                        const struct jit_version *version, uint32_t first_line,
                                        const struct jit_line *line);

#endif
