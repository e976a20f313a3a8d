/* From the names that the linker sees to those that the programmer wrote. */
#ifndef PROFINJ_SYMBOLS_DEMANGLE_H
#define PROFINJ_SYMBOLS_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

/* Whether this is the symbol of a C++ or Rust function. */
bool is_mangled(const char *symbol);

/* The length of a symbol without its version, and without a suffix such as ".cold" or ".isra.0". */
size_t symbol_stem_length(const char *symbol);

/* The stem, demangled if need be, with no return type. The caller frees it. */
char *demangle(const char *symbol);

#endif
