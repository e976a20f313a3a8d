/* Takes apart the labels that runtimes give to generated code. */
#ifndef PROFINJ_SYMBOLS_JIT_LABEL_H
#define PROFINJ_SYMBOLS_JIT_LABEL_H

#include <stdbool.h>
#include <stdint.h>

struct jit_label {
    char *name; /* the same for every tier and version of a function */
    char *file; /* NULL if the label has none */
    uint32_t line;
};

struct jit_label jit_label_parse(const char *label);
void jit_label_deinit(struct jit_label *label);

/* V8's label for a function, from the sign of its tier on; NULL for any other label. */
const char *v8_label_tier(const char *label);
/* What follows that sign, which is the same for all versions of the function. */
const char *v8_label_function(const char *label);

bool jit_label_is_julia(const char *label);

#endif
