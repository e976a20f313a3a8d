/* Finds the perf map and the jitdump of a process, and keeps copies with its run. */
#ifndef PROFINJ_SYMBOLS_JIT_FILES_H
#define PROFINJ_SYMBOLS_JIT_FILES_H

#include "analyzer/symbols/symbols.h"

enum jit_format {
    JIT_DUMP,
    JIT_PERF_MAP,
    JIT_FORMAT_COUNT,
};

/* The path of the fullest file that this process wrote, or NULL. The caller frees it. */
char *jit_file_find(const struct jit_process *info, enum jit_format format);

/* Returns false with errno set if there is a file and it could not be copied. */
bool jit_file_keep(const struct jit_process *info, enum jit_format format);

#endif
