/* The figures behind a profile's warnings. All are over the selected processes. */
#ifndef PROFINJ_PROFILE_COVERAGE_H
#define PROFINJ_PROFILE_COVERAGE_H

#include "analyzer/profile/profile.h"

enum {
    LOSS_KINDS = DUMP_LOSS_MODULES + 1,
    /* What a preempted thread may wait on a busy machine: the turns of all the others. */
    MAX_PREEMPTION_NS = 50000000,
};

struct loss_info {
    const char *key;
    const char *what;
    const char *effect; /* with the remedy; NULL where another warning speaks of it */
};

extern const struct loss_info loss_table[LOSS_KINDS];

uint64_t profile_losses(const struct profile *profile, enum dump_loss kind);

/* Why recording stopped before the process did, or NULL. */
const char *stop_cause_text(const struct dump *dump);

/* These two take a header's perf_errno. The cause is a clause; the caller frees it. */
char *perf_refusal_cause(int perf_errno);
const char *perf_refusal_remedy(int perf_errno);

/* The first perf_errno of any process that is not 0, or 0. */
int trust_perf_errno(const struct profile *profile);

/* Why perf events were not used, or NULL. The caller frees it. */
char *perf_refusal_text(const struct profile *profile);

/* How much of what the kernel counted the samples cover. Times are in ns. */
struct coverage {
    uint32_t hz;      /* as asked for; 0 if no process took CPU samples */
    double cpu;       /* that was recorded, in all the kinds below */
    double samples;   /* their number */
    double sampled;   /* in samples */
    double startup;   /* before recording began */
    double unsampled; /* with no stack */
    double guessed;   /* after a thread's last sample, charged to a likely stack */
    double late;      /* in samples whose signal was held up */
    double profiler;
    double runnable; /* waiting for a CPU, as far as is known */
    double paused;   /* the most of any process */
    struct stack_counts stacks;
    double event_faults;
    double counted_faults;
};

struct coverage profile_coverage(const struct profile *profile);

/* The CPU samples that a thread would have had at the rate that was asked for. */
double profile_expected_samples(const struct profile *profile, const struct profile_thread *thread);

#endif
