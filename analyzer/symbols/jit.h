/* The generated code of each process. Most of the interface is in symbols.h. */
#ifndef PROFINJ_SYMBOLS_JIT_H
#define PROFINJ_SYMBOLS_JIT_H

#include "analyzer/symbols/symbols.h"

struct dump;

/* Takes the object files that the process's dump holds. Call it before any lookup. */
void jit_add_objects(struct jit *jit, const struct dump *dump);

/* Both take the first of a list, or NULL. This one returns NULL, or a line on what failed. */
char *jit_keep_all(struct jit *jits);
void jit_destroy_all(struct jit *jits);

#endif
