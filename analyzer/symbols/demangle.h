/* From the names that the linker sees to those that the programmer wrote. */
#ifndef PROFINJ_SYMBOLS_DEMANGLE_H
#define PROFINJ_SYMBOLS_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

/* Whether this is the symbol of a C++, Rust or D function, or of one in a Fortran module. */
bool is_mangled(const char *symbol);

/* Rust's default mangling has a hash in place of the generic arguments. */
bool is_legacy_rust(const char *symbol);

/* The length of a symbol without its version, and without a suffix such as ".cold" or ".isra.0". */
size_t symbol_stem_length(const char *symbol);

/* The stem, demangled if need be, with no return type. The caller frees it. */
char *demangle(const char *symbol);

#endif
