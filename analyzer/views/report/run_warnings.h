/* The warnings that every command gives about a run, and the texts that `info` shares with them. */
#ifndef PROFINJ_VIEWS_REPORT_RUN_WARNINGS_H
#define PROFINJ_VIEWS_REPORT_RUN_WARNINGS_H

#include "analyzer/profile/coverage.h"
#include "analyzer/profile/observer.h"

/* Warns about what the dumps lack. */
extern const struct observer recording_warnings_observer;

/* Warns where the samples are too few or too rough for what a report seems to say. */
void warn_about_samples(struct profile *profile);

/* Two parts of that. */
void warn_about_faults(struct profile *profile, const struct coverage *coverage);
void warn_about_stacks(struct profile *profile);

/* Whether the run has many processes, with only a few samples' worth of time in each. */
bool has_short_processes(const struct profile *profile, const struct coverage *coverage);

/* Warns if many of the calls that pass the --slower-than of `slow` only waited for a CPU. */
void warn_about_preempted_calls(const struct profile *slow, struct warnings *warnings);

/* Says what keeps the library out of a program, with the remedy; or NULL. The caller frees it. */
typedef char *problem_finder(const char *program);

/* Warns about programs that ran without the library. */
void warn_about_escapes(struct profile *profile, problem_finder *find_problem);

enum {
    LOSS_KINDS = DUMP_LOSS_LOCK_WAITS + 1
};

struct loss_info {
    const char *key;
    const char *what;
    const char *effect; /* with the remedy; NULL where another warning covers it */
};

extern const struct loss_info loss_table[LOSS_KINDS];

/* Why recording stopped before the process did, or NULL. */
const char *stop_cause_text(const struct dump *dump);

/* These two take a header's perf_errno. The cause is a clause; the caller frees it. */
char *perf_refusal_cause(int perf_errno);
const char *perf_refusal_remedy(int perf_errno);

/* Why perf events were not used, or NULL. The caller frees it. */
char *perf_refusal_text(const struct profile *profile);

#endif
