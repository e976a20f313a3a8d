/* Fits the hooks to an allocator other than libc's. */
#ifndef PROFINJ_RUNTIME_ALLOCATOR_BINDING_H
#define PROFINJ_RUNTIME_ALLOCATOR_BINDING_H

/*
 * Sends the program's calls of the allocator's own functions to their hooks, and the allocator's
 * calls of itself past the hooks, so that each block is seen once. Only at the start.
 */
void allocator_bind(void);

#endif
