/* The hooks of PROFINJ_MODE=locks. Without that mode, no call passes through them. */
#ifndef PROFINJ_RUNTIME_HOOKS_LOCKS_H
#define PROFINJ_RUNTIME_HOOKS_LOCKS_H

/* Only at the start. */
void lock_hooks_install(void);

#endif
