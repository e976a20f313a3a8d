/*
 * The C library as private libraries see it. It opens nothing, and never ends the program: a call
 * of abort(), or of anything else that it refuses, abandons the private call instead.
 * May be used in a signal handler, with all signals blocked.
 */
#ifndef PROFINJ_UNWIND_LOADING_PRIVATE_RUNTIME_H
#define PROFINJ_UNWIND_LOADING_PRIVATE_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

/* Zero when free. It is also free in a forked child, and nobody waits for it for long. */
typedef _Atomic uint32_t private_lock;

bool private_lock_take(private_lock *lock);
void private_lock_release(private_lock *lock);

/* The function that an imported name is bound to, or 0 if the name is unknown. */
uintptr_t private_runtime_import(const char *name);

/*
 * Runs code that calls a private library. Returns its result, or false if it was abandoned. If that
 * was for calling a refused import, `*refused` is set to its name.
 */
bool private_runtime_call(bool (*function)(void *), void *argument, const char **refused);

void private_runtime_after_fork(void);

#endif
