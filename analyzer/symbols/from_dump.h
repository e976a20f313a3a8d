/* What a dump says of its modules and its process, in the terms of symbols.h. */
#ifndef PROFINJ_SYMBOLS_FROM_DUMP_H
#define PROFINJ_SYMBOLS_FROM_DUMP_H

#include "analyzer/dump/paths.h"
#include "analyzer/symbols/symbols.h"

/* The dump must be open. */
const struct module *symbols_dump_module(struct symbols *symbols, const struct dump *dump,
                                         const struct dump_module *module);

/* `jitdump_path` is that of a mapped file named jit-PID.dump, or NULL. */
struct jit *symbols_dump_jit(struct symbols *symbols, const struct dump *dump,
                             const char *jitdump_path);

/*
 * Makes known the generated code of each dump, its program, and the modules that its stacks pass
 * through. A dump that cannot be opened is left out with a warning.
 */
void symbols_add_dumps(struct symbols *symbols, const struct dump_files *files,
                       struct warnings *warnings);

/* Does what symbols_keep does, for a run that has just ended. */
void symbols_keep_run(const char *run_directory);

#endif
