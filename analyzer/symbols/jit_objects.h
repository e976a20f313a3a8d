/* The object files of generated code that a dump holds, in DUMP_JIT_OBJECT records. */
#ifndef PROFINJ_SYMBOLS_JIT_OBJECTS_H
#define PROFINJ_SYMBOLS_JIT_OBJECTS_H

#include "analyzer/dump/dump.h"
#include "analyzer/symbols/debug_info.h"
#include "analyzer/symbols/jit_table.h"

struct jit_objects;

/* Copies the objects, and skips any that is incomplete or no ELF file. */
struct jit_objects *jit_objects_create(const struct dump *dump,
                                       const struct symbols_options *options);
/* These three accept NULL. */
void jit_objects_destroy(struct jit_objects *objects);

/* Adds a version for each function. */
void jit_objects_list(const struct jit_objects *objects, struct jit_table *table);

/* As debug_info_find, in the object that has this version. */
size_t jit_objects_find(struct jit_objects *objects, const struct jit_version *version,
                        uint64_t address, struct source_frame frames[MAX_DIE_DEPTH]);

#endif
