/*
 * The repetitions of a run: `record --repeat`, or one command that was recorded several times under
 * one name. Each is a range of the profile's processes, which are in order of time.
 */
#ifndef PROFINJ_VIEWS_COMPARE_REPETITIONS_H
#define PROFINJ_VIEWS_COMPARE_REPETITIONS_H

#include "analyzer/profile/profile.h"

/* In a run's directory. A line has the start and the end of a repetition, in ns since 1970. */
#define REPETITIONS_FILE "repetitions"

struct repetitions {
    size_t *firsts; /* the first process of each */
    size_t count;   /* at least 1 */
    size_t capacity;
};

void repetitions_init(struct repetitions *repetitions, const struct profile *profile);
void repetitions_deinit(struct repetitions *repetitions);

/* One repetition's part of a series, which it points into. Needs DETAIL_PROCESSES or more. */
struct profile_series repetitions_series(const struct repetitions *repetitions, size_t index,
                                         const struct profile *profile, enum metric metric);

/* Turns the sums in the profile's series into means. */
void repetitions_average(const struct repetitions *repetitions, struct profile *profile);

/* Whether the user started this process image, and no profiled process did. */
bool process_begins_run(const struct profile *profile, size_t index);

#endif
