/* What the memory workloads share: a main that runs the case which its first argument names. */
#ifndef PROFINJ_TESTS_MEMORY_CASES_H
#define PROFINJ_TESTS_MEMORY_CASES_H

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "workload.h"

#define MIB ((size_t)1 << 20)
#define PAGE ((size_t)4096)

/* Defines a function that holds the one line which allocates. */
#define SITE(name, allocation)       \
    static NOINLINE char *name(void) \
    {                                \
        void *memory = (allocation); \
        KEEP(memory);                \
        return (char *)memory;       \
    }

/* Writes to each page, on the line where it stands. */
#define TOUCH(memory, size)                                                    \
    for (size_t touch_offset = 0; touch_offset < (size); touch_offset += PAGE) \
    ((volatile char *)(memory))[touch_offset] = 1

#define MAP(address, size, flags) \
    mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (flags), -1, 0)

static inline struct rusage own_usage(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage;
}

/* Prints the faults that a statement takes. */
#define COUNT_FAULTS(name, statement)                                       \
    do {                                                                    \
        long faults_before = own_usage().ru_minflt;                         \
        statement;                                                          \
        print_truth(name, (double)(own_usage().ru_minflt - faults_before)); \
    } while (0)

struct memory_case {
    const char *name;
    void (*run)(void);
};

/* `cases` ends with an empty one. */
static inline int run_case(const struct memory_case *cases, int argc, char **argv)
{
    CHECK(argc >= 2);
    while (cases->name && strcmp(cases->name, argv[1]) != 0)
        cases++;
    CHECK(cases->name);
    cases->run();
    return 0;
}

#endif
