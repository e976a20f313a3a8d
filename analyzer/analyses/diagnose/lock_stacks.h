/* What the stacks of waits for locks, and of releases, say. Use it while a process is replayed. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_LOCK_STACKS_H
#define PROFINJ_ANALYSES_DIAGNOSE_LOCK_STACKS_H

#include "analyzer/code/cfg_cache.h"
#include "analyzer/profile/observer.h"

/* Whether a futex wait is for a lock, and not for a condition, a channel or a parked thread. */
bool futex_wait_is_for_lock(const struct profile *profile, enum node_id stack, uint32_t flags);

/*
 * The stack of a release. A function that ends by unlocking has left the stack by a tail call, so
 * this puts it back where its caller's machine code names it.
 */
enum node_id release_stack(struct loader *loader, struct cfg_cache *cfgs, enum dump_stack stack);

/* Drops the frames of std::mutex and the like, which are compiled into the user's module. */
enum node_id lock_stack_trimmed(const struct profile *profile, enum node_id stack);

/* The user's line that takes or releases a lock, outside wrappers such as my_unlock(). Or NULL. */
const struct frame *lock_user_frame(const struct profile *profile, enum node_id stack);

#endif
