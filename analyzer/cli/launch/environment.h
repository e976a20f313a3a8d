/* The variables for a program that is about to be started. profinj's own stay as they are. */
#ifndef PROFINJ_CLI_LAUNCH_ENVIRONMENT_H
#define PROFINJ_CLI_LAUNCH_ENVIRONMENT_H

#include <stddef.h>

struct environment {
    char **entries; /* NAME=value, then NULL */
    size_t count;
    size_t capacity;
};

/* Starts as a copy of this process's. */
void environment_init(struct environment *environment);
void environment_deinit(struct environment *environment);

/* The result lives until that variable is set again. */
const char *environment_get(const struct environment *environment, const char *name);

/* A NULL value removes the variable. */
void environment_set(struct environment *environment, const char *name, const char *value);

#endif
