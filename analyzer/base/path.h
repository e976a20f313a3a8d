/* Paths as text: nothing here looks at a file. A `char *` result is the caller's to free. */
#ifndef PROFINJ_BASE_PATH_H
#define PROFINJ_BASE_PATH_H

#include <stdbool.h>

bool starts_with(const char *text, const char *prefix);
/* `prefixes` ends with NULL. */
bool starts_with_any(const char *text, const char *const *prefixes);

const char *path_base(const char *path);
char *path_directory(const char *path);
/* `path` from `directory`, which may be NULL, with no "." and as few ".." as may be. */
char *path_resolve(const char *directory, const char *path);
/* With $HOME in place of a leading "~/" or a lone "~". NULL if that needs HOME and it is unset. */
char *path_expand_home(const char *path);

#endif
