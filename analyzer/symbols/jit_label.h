/* Takes apart the labels that runtimes give to generated code. */
#ifndef PROFINJ_SYMBOLS_JIT_LABEL_H
#define PROFINJ_SYMBOLS_JIT_LABEL_H

#include <stdint.h>

struct jit_label {
    char *name; /* the same for every tier and version of a function */
    char *file; /* NULL if the label has none */
    uint32_t line;
};

struct jit_label jit_label_parse(const char *label);
void jit_label_deinit(struct jit_label *label);

#endif
