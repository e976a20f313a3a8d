#include "analyzer/profile/barriers.h"

#include <string.h>
#include <strings.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/base/patterns.h"

#define OPENMP_LABEL "[OpenMP barrier]"
#define OPENBLAS_LABEL "[OpenBLAS wait]"
#define MPI_LABEL "[MPI wait]"

bool node_is_barrier(const struct profile_node *node)
{
    if (node->kind != NODE_LABEL || !node->frame)
        return false;
    const char *name = node->frame->function->name;
    return strcmp(name, OPENMP_LABEL) == 0 || strcmp(name, OPENBLAS_LABEL) == 0 ||
           strcmp(name, MPI_LABEL) == 0;
}

bool module_is_openmp_runtime(const struct module *module)
{
    /* Python's wheels put a hash after the name. */
    static const char *const names[] = {"libgomp[.-]*", "libomp[.-]*", "libiomp5[.-]*", NULL};
    return name_matches(module->name, names);
}

static bool is_in_libc(const struct profile_node *node)
{
    static const char *const names[] = {"libc[.-]*", "libpthread[.-]*", "\\[vdso]", NULL};
    return node->kind == NODE_CODE && name_matches(node->location->module->name, names);
}

static const char *name_of(const struct profile_node *node)
{
    return node->frame->function->name;
}

/* The name of the function that a caller's instruction calls; NULL if the call is indirect. */
static const char *called_name(struct cfg_cache *cfg_cache, const struct location *caller)
{
    const struct function_cfg *cfg = cfg_cache_at(cfg_cache, caller->module, caller->address);
    for (uint32_t i = 0; cfg && i < cfg->operation_count; i++) {
        const struct operation *call = &cfg->operations[i];
        if (call->target && caller->address - call->address < call->length)
            return symbols_lookup(cfg_cache->symbols, caller->module, call->target)
                ->frames->function->name;
    }
    return NULL;
}

/* `node` is the innermost frame of the runtime. What matters is how the runtime was entered. */
static bool is_openmp_barrier(const struct profile *profile, struct cfg_cache *cfg_cache,
                              enum node_id node)
{
    static const char *const interface[] = {"GOMP_*", "omp_*", "__kmpc_*", "kmp_*", NULL};
    static const char *const barriers[] = {
        "GOMP_parallel*",       "GOMP_barrier*",         "GOMP_loop_end",
        "GOMP_loop_end@*",      "GOMP_sections_end",     "GOMP_sections_end@*",
        "GOMP_*_end_cancel*",   "GOMP_taskwait*",        "GOMP_taskgroup_end*",
        "__kmpc_fork_call*",    "__kmpc_*barrier*",      "__kmpc_*reduce*",
        "__kmpc_omp_taskwait*", "__kmpc_end_taskgroup*", NULL,
    };
    const struct profile_node *nodes = profile->nodes, *entry = &nodes[node];
    while (entry->parent && nodes[entry->parent].location->module == entry->location->module)
        entry = &nodes[entry->parent];
    const struct profile_node *caller = &nodes[entry->parent];
    if (!entry->parent || caller->kind != NODE_CODE)
        return false;
    if (name_matches(name_of(entry), interface))
        return name_matches(name_of(entry), barriers);
    if (is_in_libc(caller)) /* the start of a worker, unless it is an exit handler */
        return caller->depth <= 3;
    if (starts_with(caller->location->module->name, "ld-"))
        return false;
    /* A tail call has removed the exported function from the stack. */
    const char *called = called_name(cfg_cache, caller->location);
    if (called && name_matches(called, interface))
        return name_matches(called, barriers);
    const struct function *function = caller->frame->function;
    return called || function_owner_length(function) == strlen(function->name);
}

/* A worker spins in its start routine. The others yield or sleep. */
static bool is_openblas_wait(const struct profile *profile, enum node_id node, bool has_waited)
{
    static const char *const loops[] = {"blas_thread_server", "exec_blas_async_wait", NULL};
    const struct profile_node *frame = &profile->nodes[node];
    return has_waited || name_matches(name_of(frame), loops) ||
           (frame->parent && frame->depth <= 3 && is_in_libc(&profile->nodes[frame->parent]));
}

const char *mpi_call_name(const struct function *function)
{
    /* Fortran's names are in lower case, and Open MPI has ompi_mpi_finalize and the like. */
    static const char *const prefixes[] = {"mpi_", "pmpi_", "ompi_mpi_"};
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        if (strncasecmp(function->name, prefixes[i], strlen(prefixes[i])) == 0)
            return function->module->is_program && i == 0 && function->file
                       ? NULL /* the user's own */
                       : function->name + strlen(prefixes[i]);
    }
    return NULL;
}

bool mpi_call_may_wait(const struct function *function)
{
    static const char *const blocking[] = {
        "barrier",   "wait",     "recv",   "send",   "ssend",     "probe",
        "mprobe",    "bcast",    "reduce", "gather", "scatter",   "allreduce",
        "allgather", "alltoall", "scan",   "exscan", "win_fence",
    };
    const char *call = mpi_call_name(function);
    for (size_t i = 0; call && i < ARRAY_LENGTH(blocking); i++) {
        if (strncasecmp(call, blocking[i], strlen(blocking[i])) == 0)
            return true;
    }
    return false;
}

const char *barrier_label(const struct profile *profile, struct cfg_cache *cfg_cache,
                          enum node_id stack, bool is_in_mpi_wait)
{
    static const char *const transfers[] = {"*memcpy*", "*memmove*", "*process_vm_*", "ompi_op_*",
                                            NULL};
    static const char *const waits[] = {"*sched_yield", "*cond_*wait*", NULL};
    static const char *const work[] = {"*pthread_create*", "*alloc*",   "*free",
                                       "*mmap*",           "*munmap",   "*memset*",
                                       "*memcpy*",         "*memmove*", NULL};
    if (is_in_mpi_wait && !name_matches(name_of(&profile->nodes[stack]), transfers))
        return MPI_LABEL;
    bool has_waited = false;
    enum node_id node = stack;
    for (; is_in_libc(&profile->nodes[node]); node = profile->nodes[node].parent) {
        if (name_matches(name_of(&profile->nodes[node]), work))
            return NULL;
        has_waited |= name_matches(name_of(&profile->nodes[node]), waits);
    }
    if (profile->nodes[node].kind != NODE_CODE)
        return NULL;
    const struct module *module = profile->nodes[node].location->module;
    if (module_is_openmp_runtime(module))
        return is_openmp_barrier(profile, cfg_cache, node) ? OPENMP_LABEL : NULL;
    if (strstr(module->name, "openblas"))
        return is_openblas_wait(profile, node, has_waited) ? OPENBLAS_LABEL : NULL;
    return NULL;
}
