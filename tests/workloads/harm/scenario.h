/*
 * The programs here do what has broken other profilers. Each has several scenarios, of which its
 * first argument picks one. What a scenario prints must not depend on whether it is profiled.
 */
#ifndef PROFINJ_TESTS_SCENARIO_H
#define PROFINJ_TESTS_SCENARIO_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Prints an expression and its value. */
#define SHOW(expression) printf("%s = %ld\n", #expression, (long)(expression))

/* Where the tests look for samples. It allocates and faults too. */
static NOINLINE __attribute__((unused)) void work(void)
{
    const size_t size = 2 << 20;
    char *block = (char *)malloc(size);
    CHECK(block);
    for (size_t i = 0; i < size; i += 4096)
        block[i] = 1;
    KEEP(block);
    SPIN_MS(60);
    free(block);
}

static inline void run_threads(int count, void *(*routine)(void *))
{
    pthread_t threads[16];
    CHECK(count <= (int)COUNT_OF(threads));
    for (intptr_t i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, routine, (void *)i) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static inline int wait_for(pid_t child)
{
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

struct scenario {
    const char *name;
    void (*run)(void);
};

static __attribute__((unused)) char **arguments;

/* clang-format off */
#define SCENARIO(function) {#function, function}
/* clang-format on */

#define SCENARIOS(...)                                                 \
    int main(int argc, char **argv)                                    \
    {                                                                  \
        static const struct scenario scenarios[] = {__VA_ARGS__};      \
        arguments = argv;                                              \
        setvbuf(stdout, NULL, _IOLBF, 0);                              \
        for (size_t i = 0; argc > 1 && i < COUNT_OF(scenarios); i++) { \
            if (strcmp(scenarios[i].name, argv[1]) == 0) {             \
                scenarios[i].run();                                    \
                return 0;                                              \
            }                                                          \
        }                                                              \
        return 2;                                                      \
    }

#endif
