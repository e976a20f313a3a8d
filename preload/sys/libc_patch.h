/*
 * Hooks that exist only in some runs. An exported hook is bound before the library can read its
 * settings, so every program would pay for it. These are not exported: they are put in glibc's
 * symbol table, and in the slots that the loader has filled already. Only at start-up.
 */
#ifndef PROFINJ_SYS_LIBC_PATCH_H
#define PROFINJ_SYS_LIBC_PATCH_H

#include <stdbool.h>
#include <stddef.h>

struct libc_patch {
    const char *name;
    void *hook;      /* NULL only looks the function up */
    void **original; /* set before any call reaches a hook; NULL if this glibc lacks the function */
};

/*
 * Sends calls of these functions to their hooks. A symbol version with code of its own, such as the
 * old condition variables, is left alone. Returns false if some memory could not be written.
 */
bool libc_patch_apply(const struct libc_patch *patches, size_t count);

#endif
