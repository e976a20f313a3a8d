/* Splits a run's CPU time into a JIT compiler, the code that it made, and the rest. */
#ifndef PROFINJ_ANALYSES_MEASURE_COMPILATION_H
#define PROFINJ_ANALYSES_MEASURE_COMPILATION_H

#include "analyzer/analyses/measure/compiler_code.h"
#include "analyzer/profile/profile.h"

enum jit_part {
    JIT_COMPILER,
    JIT_GENERATED,
    JIT_REST,
    JIT_PART_COUNT,
};

/* A generated function, over its versions and processes. Times that are unknown are NAN. */
struct generated_function {
    const struct function *function;
    double first_ns; /* since the start of the run */
    uint64_t versions;
    uint64_t size;         /* of all versions */
    struct weight self;    /* in its own instructions */
    struct weight running; /* with the runtime's and libraries' code that it called */
    struct weight compiling;
};

struct compilation {
    struct weight parts[JIT_PART_COUNT];
    struct weight unassigned; /* compiler time that no code followed on its thread */
    struct generated_function *functions;
    size_t count;
    size_t capacity;
};

/* The profile has METRIC_CPU with an entry for each sample. The caller frees `functions`. */
struct compilation compilation_of(const struct profile *profile,
                                  const struct compiler_code *compiler);

#endif
