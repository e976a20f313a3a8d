/*
 * An exercise is a slow program together with its fix: `PROGRAM slow|fixed [ROUNDS]`. Without a
 * number of rounds it runs for a set CPU time, so that it gives enough samples on any machine.
 */
#ifndef PROFINJ_TESTS_EXERCISE_H
#define PROFINJ_TESTS_EXERCISE_H

#include <stdbool.h>
#include <string.h>

#include "workload.h"

static long exercise_rounds;

static inline bool is_fixed(int argc, char **argv)
{
    CHECK(argc > 1);
    exercise_rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    return strcmp(argv[1], "fixed") == 0;
}

static inline bool another_round(void)
{
    static long done;
    static struct cpu_budget budget;
    if (done == 0)
        budget = cpu_budget_of(CLOCK_PROCESS_CPUTIME_ID, 400);
    if (exercise_rounds ? done < exercise_rounds : cpu_budget_lasts(&budget)) {
        done++;
        return true;
    }
    print_truth("rounds", (double)done);
    return false;
}

/* A slow version that waits uses little CPU time, so it makes a set number of waits. */
static inline bool another_wait(bool fixed)
{
    if (!fixed && !exercise_rounds)
        exercise_rounds = 20;
    return another_round();
}

static inline uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(state >> 33);
}

/* A number that the compiler cannot see through. */
static inline int opaque(int value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

/* The same work on any machine, in registers: about 1 ns a step. */
static inline void compute(long steps)
{
    for (uint64_t value = 1; steps > 0; steps--) {
        value = value * 6364136223846793005ULL + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

#endif
