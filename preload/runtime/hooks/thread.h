/* What the hooks that create threads share. */
#ifndef PROFINJ_RUNTIME_HOOKS_THREAD_H
#define PROFINJ_RUNTIME_HOOKS_THREAD_H

#include <pthread.h>

#include "preload/thread/thread.h"

/* Fills in the stack that a thread with these attributes, which may be NULL, will have. */
void thread_origin_find_stack(const pthread_attr_t *attributes, struct thread_origin *origin);

#endif
