/*
 * A compiler moves the body of an OpenMP region or task to a function of its own. Its name here is
 * that of the function that it was written in, followed by OPENMP_SUFFIX.
 */
#ifndef PROFINJ_SYMBOLS_OPENMP_H
#define PROFINJ_SYMBOLS_OPENMP_H

#include <stdbool.h>
#include <stddef.h>

#define OPENMP_SUFFIX " [OpenMP region]"

/*
 * Whether this is the symbol of a region. If so, gives the length of the enclosing function's
 * symbol at its start. That is 0 where clang leaves it out.
 */
bool openmp_is_region(const char *symbol, size_t *owner_length);

/* The length of a function's name without the suffix. */
size_t openmp_owner_length(const char *name);

#endif
