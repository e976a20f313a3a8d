/*
 * Reads and changes the environment without malloc, and past any getenv or setenv that the program
 * defines, as bash does. Only at the start.
 */
#ifndef PROFINJ_SYS_ENV_H
#define PROFINJ_SYS_ENV_H

/* NULL for one that is not set, or empty. */
const char *env_get(const char *name);

/* Copies the value. Does nothing if it is unchanged, or if memory is short. */
void env_set(const char *name, const char *value);

/* A lasting copy in the library's own memory, or NULL. */
char *env_copy(const char *text);

#endif
