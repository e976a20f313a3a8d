/* The library function that a stack ends in: the one that made a system call, or that blocked. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_LIBRARY_CALL_H
#define PROFINJ_ANALYSES_DIAGNOSE_LIBRARY_CALL_H

#include "analyzer/profile/profile.h"

/* For the stack main -> fflush -> write, this is {"write", "fflush"}. The profile owns the names.
 */
struct library_call {
    const char *name;    /* the innermost function with a name, or "syscall" if there is none */
    const char *through; /* the one that the user's line called; NULL if that is the same */
    bool is_barrier;     /* a parallel runtime made it, to wait for other threads or ranks */
};

struct library_call library_call_of(const struct profile *profile, enum node_id stack);

/* Whether either name matches one of the shell patterns, which end with NULL. */
bool library_call_matches(struct library_call call, const char *const *patterns);

/* A function's name without glibc's internal prefixes: "read" for "__GI___libc_read". */
const char *libc_public_name(const char *name);

#endif
