/* What works on this machine, found by profiling a built-in workload. */
#ifndef PROFINJ_CLI_DOCTOR_EXAMINE_H
#define PROFINJ_CLI_DOCTOR_EXAMINE_H

#include <stdbool.h>
#include <stdint.h>

#include "analyzer/symbols/symbols.h"

enum trial_outcome {
    TRIAL_PROFILED,
    TRIAL_NO_LIBRARY,
    TRIAL_NO_SCRATCH,  /* no directory can hold the workload and its dump */
    TRIAL_NOT_STARTED, /* `cause` is an errno value */
    TRIAL_FAILED,      /* `cause` is the workload's wait status */
    TRIAL_NO_DUMP,
};

struct examination {
    char *output_directory;
    int output_error; /* as scratch_try_dump() returns it */

    enum trial_outcome outcome;
    int cause;

    /* The rest is known only for TRIAL_PROFILED. */
    char *library_message; /* the first, or NULL */
    uint64_t tick_ns;
    double expected_samples; /* at the default rate, or at the tick if that is slower */
    double samples;
    double hot_samples;   /* in the workload's hot function */
    double whole_samples; /* of those, with every caller */
    double line_samples;  /* of those, with the right lines and inlined frame */
    int perf_errno;       /* as in a dump's header */
    bool has_fault_events;
    bool has_hardware_counters;
    enum module_detail libc_detail;
};

/* Takes half a second of CPU time, and leaves no file. Follows PROFINJ_OUT and PROFINJ_PERF. */
void examination_init(struct examination *examination, const struct symbols_options *symbols);
void examination_deinit(struct examination *examination);

#endif
