/*
 * Reads and changes the environment without malloc. It bypasses any getenv or setenv that the
 * program defines, as bash does. Only at start-up.
 */
#ifndef PROFINJ_SYS_ENV_H
#define PROFINJ_SYS_ENV_H

/* NULL if the variable is unset or empty. */
const char *env_get(const char *name);

/* Copies the value. Does nothing if it is unchanged, or if memory is short. */
void env_set(const char *name, const char *value);

/* A copy in the library's own memory that is never freed, or NULL. */
char *env_copy(const char *text);

#endif
