/*
 * The C library as private libraries see it. It opens nothing, and never ends the program: a call
 * of abort(), or of anything that is not provided, abandons the private call instead.
 * May be used in a signal handler, with all signals blocked.
 */
#ifndef PROFINJ_UNWIND_PRIVATE_RUNTIME_H
#define PROFINJ_UNWIND_PRIVATE_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

/* Zero when free. It is also free in a forked child, and nobody waits for it for long. */
typedef _Atomic uint32_t private_lock;

bool private_lock_take(private_lock *lock);
void private_lock_release(private_lock *lock);

/* The function that an imported name is bound to. */
uintptr_t private_runtime_import(const char *name);

/* Runs code that calls a private library. Returns its result, or false if it was abandoned. */
bool private_runtime_call(bool (*function)(void *), void *argument);

void private_runtime_after_fork(void);

#endif
