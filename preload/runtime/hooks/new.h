/* The hooks of C++'s operator new and delete. */
#ifndef PROFINJ_RUNTIME_HOOKS_NEW_H
#define PROFINJ_RUNTIME_HOOKS_NEW_H

/*
 * The hooks are needed only if the allocator implements these operators without calling malloc.
 * Otherwise this removes them from the library's exports, so that a plugin binds to the operators
 * that it would without the library: its own, or those of a runtime that only it loads. Only at the
 * start.
 */
void new_hooks_configure(void);

#endif
