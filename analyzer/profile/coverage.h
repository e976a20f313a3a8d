/* How much of a run was recorded and sampled. All figures are over the selected processes. */
#ifndef PROFINJ_PROFILE_COVERAGE_H
#define PROFINJ_PROFILE_COVERAGE_H

#include "analyzer/profile/profile.h"

enum {
    /* The longest that a preempted thread is taken to wait for a CPU on a busy machine. */
    MAX_PREEMPTION_NS = 50000000,
};

uint64_t profile_losses(const struct profile *profile, enum dump_loss kind);

/* The first perf_errno of any process that is not 0, or 0. */
int profile_perf_errno(const struct profile *profile);

/* Whether programs that ran without the library used CPU time that matters, or may have. */
bool profile_has_notable_escapes(const struct profile *profile);

/* Whether time that looks idle may be that of such programs, running or waiting for a CPU. */
bool profile_escapes_hide_waiting(const struct profile *profile);

/* The most that child processes can have waited for a CPU as they began and ended, unrecorded. */
double profile_child_runnable_ns(const struct profile *profile);

/* How much of what the kernel counted the samples cover. Times are in ns. */
struct coverage {
    uint32_t hz;      /* as asked for; 0 if no process took CPU samples */
    double cpu;       /* that was recorded, in all the kinds below */
    double samples;   /* their number */
    double sampled;   /* in samples */
    double startup;   /* before recording began */
    double unsampled; /* with no stack */
    double guessed;   /* after a thread's last sample, charged to a likely stack */
    double late;      /* in samples whose signal was delivered late */
    double profiler;
    double exit;     /* after the last record of a process; not a part of `cpu` */
    double escaped;  /* in unrecorded programs; not a part of it either */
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
