/* What the tests and the benchmark of the unwinder share. */
#ifndef PROFINJ_TESTS_UNWIND_FIXTURE_H
#define PROFINJ_TESTS_UNWIND_FIXTURE_H

#include <pthread.h>

#include "preload/common/format.h"
#include "preload/unwind/unwind.h"
#undef NOINLINE /* workload.h has a stricter one */
#include "tests/workloads/workload.h"

/* An unwinder for the calling thread; free() ends it. */
static inline struct unwinder *unwinder_for_thread(uint32_t depth)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &low, &size) == 0);
    pthread_attr_destroy(&attributes);
    struct unwinder *unwinder = unwinder_init(calloc(1, unwinder_size(depth)), depth);
    unwinder_set_stack(unwinder, (uintptr_t)low, (uintptr_t)low + size);
    return unwinder;
}

/* Walks as a hook does. Returns whether the cached walk was enough. */
static inline bool walk_as_hook(struct unwinder *unwinder, const struct unwind_registers *registers,
                                struct unwind_stack *stack)
{
    if (unwinder_walk_cached(unwinder, registers, stack))
        return true;
    unwinder_walk(unwinder, registers, stack);
    return false;
}

#endif
