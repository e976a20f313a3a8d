/*
 * The environment that a new program is about to get: what it has lost of the run, and putting that
 * back for PROFINJ_CHILDREN=force. May be used in a hook, also in a child of vfork.
 */
#ifndef PROFINJ_RUNTIME_CHILD_ENVIRONMENT_H
#define PROFINJ_RUNTIME_CHILD_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct child_environment {
    char *const *variables;
    size_t count;
    const char *preload; /* the value of LD_PRELOAD, or "" */
    uint32_t losses;     /* dump_program_flag */
    bool is_readable;    /* if not, the exec will fail, and the rest means nothing */
    size_t room;         /* the bytes that child_environment_restore() needs; 0 if it has no work */
};

/* Keeps the run's variables, if they are to be forced on children. Only at the start. */
void child_environment_start(void);

/* `variables` may be NULL or invalid. */
struct child_environment child_environment_scan(char *const variables[]);

/* The same under PROFINJ_CHILDREN=force, with `room`. Otherwise it reads nothing. */
struct child_environment child_environment_plan(char *const variables[]);

/* Returns the variables to use: those given, or a new array in `room`. */
char *const *child_environment_restore(const struct child_environment *plan, void *room);

/* Checks a string of the program's. `known_page` remembers a readable page, and starts at 0. */
bool string_is_readable(const char *string, uintptr_t *known_page);

#endif
