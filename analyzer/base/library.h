/* Loads a library that only one command needs, so that the others start without it. */
#ifndef PROFINJ_BASE_LIBRARY_H
#define PROFINJ_BASE_LIBRARY_H

/* For lists of functions: a member of a struct, and the row that fills it. */
#define LIBRARY_MEMBER(function) __typeof__(function) *(function);

struct library_function {
    const char *name; /* NULL ends a list */
    void *pointer;    /* to the function pointer */
};

/* Takes the first of `names`, which end with NULL. Returns NULL, or what is missing. Free it. */
char *library_load(const char *const *names, const struct library_function *functions);

#endif
