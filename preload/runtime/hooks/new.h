/* The hooks of C++'s operator new and delete. */
#ifndef PROFINJ_RUNTIME_HOOKS_NEW_H
#define PROFINJ_RUNTIME_HOOKS_NEW_H

/*
 * They are needed only where the allocator serves these operators without malloc. Elsewhere this
 * takes them out of the library's exports, so that a plugin finds the operators that it would have
 * found: those of a runtime that only it loads, or its own. Only at the start.
 */
void new_hooks_settle(void);

#endif
