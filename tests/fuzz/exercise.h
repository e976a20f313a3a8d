/* What is done with any bytes that claim to be a dump. It aborts where a promise is broken. */
#ifndef PROFINJ_TESTS_EXERCISE_H
#define PROFINJ_TESTS_EXERCISE_H

#include <stddef.h>
#include <stdint.h>

/* Opens and replays them in memory, and checks what the reader's headers promise. */
void exercise_reader(const uint8_t *bytes, size_t size);

/* Loads them as a profile with every metric, checks its rows, and runs a command on them. */
void exercise_profile(const uint8_t *bytes, size_t size);

#endif
