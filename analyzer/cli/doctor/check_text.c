#include "analyzer/cli/doctor/check_text.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/report/run_warnings.h"

#define PASS(...) ((struct check_result){true, xasprintf(__VA_ARGS__)})
#define FAIL(...) ((struct check_result){false, xasprintf(__VA_ARGS__)})

#define REBUILD "reinstall profinj, built on this system or from the portable archive"

static const double least_whole_share = 0.99;
/* A sample may fall on the few instructions around the hot line. */
static const double least_line_share = 0.9;
/* On a busy machine, a thread can run between ticks. */
static const double least_sample_share = 0.5;

static struct check_result explain_workload_failure(int status)
{
    if (!WIFSIGNALED(status))
        return FAIL("The workload ended with status %d under the library; " REBUILD,
                    WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGSYS)
        return FAIL("A seccomp filter killed the workload, most likely for perf_event_open; set "
                    "PROFINJ_PERF=off");
    return FAIL("The workload was killed under the library (%s); " REBUILD,
                strsignal(WTERMSIG(status)));
}

static struct check_result explain_no_profile(const struct examination *exam)
{
    switch (exam->outcome) {
    case TRIAL_NO_LIBRARY:
        return FAIL("There is no usable libprofinj.so; " REBUILD);
    case TRIAL_NO_SCRATCH:
        return FAIL("No temporary directory can hold the workload and its dump; set TMPDIR to a "
                    "writable directory on a local file system that is not mounted noexec");
    case TRIAL_NOT_STARTED:
        return FAIL("The workload could not be started (%s); set TMPDIR to a directory in which "
                    "you may write and run programs",
                    strerror(exam->cause));
    case TRIAL_FAILED:
        return explain_workload_failure(exam->cause);
    default:
        return FAIL("The library wrote no readable dump; run 'profinj record true' to see why");
    }
}

static struct check_result check_stacks(const struct examination *exam)
{
    if (exam->outcome != TRIAL_PROFILED)
        return explain_no_profile(exam);
    AUTO_FREE char *note = exam->library_message
                               ? xasprintf(". The library said: %s", exam->library_message)
                               : xstrdup("");
    if (exam->samples == 0)
        return FAIL("The workload got no samples; see the check 'tick'%s", note);
    if (exam->hot_samples == 0)
        return FAIL("None of %.0f samples names the workload's hot function; " REBUILD "%s",
                    exam->samples, note);
    if (exam->whole_samples < least_whole_share * exam->hot_samples)
        return FAIL("Only %.0f of %.0f stacks are whole; " REBUILD "%s", exam->whole_samples,
                    exam->hot_samples, note);
    return PASS("%.0f of %.0f stacks are whole, through libc and without frame pointers%s",
                exam->whole_samples, exam->hot_samples, note);
}

static struct check_result check_lines(const struct examination *exam)
{
    if (exam->hot_samples == 0)
        return FAIL("Not checked, for lack of samples; see the check 'stacks'");
    if (exam->line_samples < least_line_share * exam->hot_samples)
        return FAIL("Only %.0f of %.0f samples have the right line, so profinj misreads DWARF with "
                    "this libdw; " REBUILD,
                    exam->line_samples, exam->hot_samples);
    return PASS("%.0f of %.0f samples have the right line and inlined function", exam->line_samples,
                exam->hot_samples);
}

static struct check_result check_perf(const struct examination *exam)
{
    if (exam->has_fault_events)
        return PASS("perf events work%s", exam->has_hardware_counters
                                              ? ", with hardware counters"
                                              : "; this machine has no hardware counters");
    AUTO_FREE char *cause = exam->perf_errno ? perf_refusal_cause(exam->perf_errno)
                                             : xstrdup("perf events open but give no samples");
    return FAIL("%s. CPU and heap profiles work without them, but page faults have no lines, the "
                "rate is limited to the tick, and there are no counters. To get those, %s",
                cause, perf_refusal_remedy(exam->perf_errno));
}

static struct check_result check_tick(const struct examination *exam)
{
    double hz = 1e9 / (double)exam->tick_ns;
    if (exam->samples < least_sample_share * exam->expected_samples)
        return FAIL(
            "The kernel ticks at %.0f Hz, but only %.0f of %.0f samples arrived; check that "
            "`ulimit -i` allows a timer, and use a core that is neither overloaded nor "
            "listed in nohz_full",
            hz, exam->samples, exam->expected_samples);
    return PASS("The kernel ticks at %.0f Hz, and %.0f samples arrived where %.0f were due", hz,
                exam->samples, exam->expected_samples);
}

static struct check_result check_output(const struct examination *exam)
{
    if (exam->output_error == ENODEV)
        return FAIL("The file system of %s has no shared mappings, which dumps need; set "
                    "PROFINJ_OUT to a directory on another, such as /tmp",
                    exam->output_directory);
    if (exam->output_error)
        return FAIL("No dump can be written in %s (%s); set PROFINJ_OUT to another directory",
                    exam->output_directory, strerror(exam->output_error));
    return PASS("Dumps can be written in %s", exam->output_directory);
}

static struct check_result check_libc(const struct examination *exam)
{
    if (exam->libc_detail == MODULE_LINES)
        return PASS("libc has debug symbols");
    return FAIL("libc has no debug symbols, so %s; install libc6-dbg or glibc-debuginfo, or "
                "without root set DEBUGINFOD_URLS and pass --debuginfod",
                exam->libc_detail == MODULE_NAMES
                    ? "its functions have no lines"
                    : "its internal functions, such as those behind memcpy, show as offsets");
}

const struct check checks[] = {
    {"stacks", .is_essential = true, .run = check_stacks},
    {"lines", .is_essential = true, .needs_profile = true, .run = check_lines},
    {"perf", .needs_profile = true, .run = check_perf},
    {"tick", .needs_profile = true, .run = check_tick},
    {"output", .run = check_output},
    {"libc", .needs_profile = true, .run = check_libc},
    {0},
};

struct check_result check_run(const struct check *check, const struct examination *examination)
{
    if (check->needs_profile && examination->outcome != TRIAL_PROFILED)
        return FAIL("Not checked, for lack of a profile; see the check 'stacks'");
    return check->run(examination);
}
