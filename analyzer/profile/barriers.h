/*
 * Recognizes the stacks in which a parallel runtime waits for other threads or ranks, whether it
 * spins or sleeps. The loader ends them with a label, such as "[OpenMP barrier]". Only module names
 * and exported functions are used, so the runtime may be stripped.
 */
#ifndef PROFINJ_PROFILE_BARRIERS_H
#define PROFINJ_PROFILE_BARRIERS_H

#include "analyzer/code/cfg_cache.h"
#include "analyzer/profile/profile.h"

/*
 * The label for a stack whose leaf is code, or NULL if it does not wait. `is_in_mpi_wait` is
 * whether mpi_call_may_wait() holds for any of its frames.
 */
const char *barrier_label(const struct profile *profile, struct cfg_cache *cfg_cache,
                          enum node_id stack, bool is_in_mpi_wait);

bool mpi_call_may_wait(const struct function *function);

/* Whether this node is such a label. */
bool node_is_barrier(const struct profile_node *node);

bool module_is_openmp_runtime(const struct module *module);

/* The name of an MPI function without its prefix, as "Barrier"; NULL for any other function. */
const char *mpi_call_name(const struct function *function);

#endif
