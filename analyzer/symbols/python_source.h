/* What the path and the text of a Python source file say about its functions. */
#ifndef PROFINJ_SYMBOLS_PYTHON_SOURCE_H
#define PROFINJ_SYMBOLS_PYTHON_SOURCE_H

#include "analyzer/base/cursor.h"

/*
 * Whether a file is of the standard library or an installed package, or is code that one of them
 * generated. `has_inline_program` says that the process may have been started with -c.
 */
bool python_file_is_system(const char *file, bool has_inline_program);

/*
 * Before 3.11 a code object has only its bare name. This adds the classes and functions around
 * `first_line`, as in "Table.load". Returns NULL if the source has no such function there; else the
 * caller frees it.
 */
char *python_qualified_name(struct cursor source, const char *name, uint32_t first_line);

#endif
