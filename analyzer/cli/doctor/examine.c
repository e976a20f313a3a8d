#include "analyzer/cli/doctor/examine.h"
#include "analyzer/cli/observers.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/analyses/measure/availability.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/cli/doctor/scratch.h"
#include "analyzer/cli/doctor/workload.h"
#include "analyzer/cli/launch/child.h"
#include "analyzer/cli/launch/library.h"
#include "analyzer/profile/coverage.h"
#include "analyzer/views/render/messages.h"
#include "preload/common/settings.h"

static const unsigned char workload_bytes[] = {
#include "analyzer/cli/doctor/workload_bytes.h"
};

/* The library creates what is missing of the path, so the nearest directory that exists decides. */
static void examine_output(struct examination *examination)
{
    struct settings settings;
    settings_init(&settings);
    const struct setting *setting = setting_find("OUT", strlen("OUT"));
    const char *given = getenv(SETTINGS_PREFIX "OUT");
    AUTO_FREE char *expanded = path_expand_home(given ? given : "");
    if (!expanded || !setting_parse(setting, expanded, &settings))
        message_print("ignoring " SETTINGS_PREFIX "OUT=%s: expected %s", given,
                      expanded ? setting->accepted : "HOME to be set");
    examination->output_directory = xstrdup(settings.out);

    AUTO_FREE char *existing = xstrdup(settings.out);
    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0) {
        AUTO_FREE char *missing = existing;
        existing = path_directory(missing);
    }
    examination->output_error = scratch_try_dump(existing);
}

static int write_workload(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    if (fd < 0)
        return errno;
    errno = ENOSPC; /* for a short write */
    bool is_whole = write(fd, workload_bytes, sizeof(workload_bytes)) == sizeof(workload_bytes);
    int error = is_whole ? 0 : errno;
    close(fd);
    return error;
}

/* Of the user's settings only PROFINJ_PERF holds: a seccomp filter may kill for the attempt. */
static void prepare_environment(struct environment *environment, const char *library,
                                const char *out)
{
    environment_init(environment);
    for (size_t i = 0; i < settings_count; i++) {
        AUTO_FREE char *name = xasprintf(SETTINGS_PREFIX "%s", settings_table[i].name);
        if (strcmp(settings_table[i].name, "PERF") != 0)
            environment_set(environment, name, NULL);
    }
    environment_set(environment, SETTINGS_ORIGIN, NULL);
    environment_set(environment, SETTINGS_PREFIX "OUT", out);
    environment_set(environment, SETTINGS_PREFIX "FAULTS", "exact");
    environment_set(environment, SETTINGS_PREFIX "QUIET", "on");
    environment_set(environment, "LD_PRELOAD", library);
}

static enum trial_outcome run_workload(const char *scratch, const char *out, int *cause)
{
    AUTO_FREE char *library = library_find();
    if (!library)
        return TRIAL_NO_LIBRARY;
    AUTO_FREE char *program = xasprintf("%s/workload", scratch);
    *cause = write_workload(program);
    if (*cause)
        return TRIAL_NOT_STARTED;

    struct environment environment;
    prepare_environment(&environment, library, out);
    struct child child;
    *cause = child_run((char *[]){program, NULL}, &environment, &child);
    environment_deinit(&environment);
    if (*cause)
        return TRIAL_NOT_STARTED;
    *cause = child.wait_status;
    return *cause ? TRIAL_FAILED : TRIAL_PROFILED;
}

/* The first node of that function from `node` towards the root, or NULL. */
static const struct profile_node *find_function(const struct profile *profile, enum node_id node,
                                                const char *name)
{
    for (; node; node = profile->nodes[node].parent) {
        if (strcmp(profile->nodes[node].frame->function->name, name) == 0)
            return &profile->nodes[node];
    }
    return NULL;
}

static bool is_at_line(const struct profile_node *node, uint32_t line)
{
    return node && node->frame->line == line && node->frame->file &&
           strcmp(path_base(node->frame->file), "workload.c") == 0;
}

static void count_entry(struct examination *examination, const struct profile *profile,
                        const struct profile_entry *entry)
{
    const struct profile_node *compare = find_function(profile, entry->stack, "compare");
    if (!compare)
        return;
    double samples = (double)entry->weight.samples;
    examination->hot_samples += samples;

    const struct profile_node *caller = find_function(profile, compare->parent, "main");
    bool passes_libc = caller && !profile->nodes[compare->parent].location->module->is_program;
    if (passes_libc && find_function(profile, entry->stack, "_start"))
        examination->whole_samples += samples;
    if (is_at_line(find_function(profile, entry->stack, "spin"), WORKLOAD_HOT_LINE) &&
        (!caller || is_at_line(caller, WORKLOAD_CALL_LINE)))
        examination->line_samples += samples;
}

static enum module_detail libc_detail(struct symbols *symbols)
{
    for (const struct module *module = NULL; (module = symbols_next_module(symbols, module));) {
        if (starts_with_any(module->name, (const char *[]){"libc.so", "libc-", NULL}))
            return symbols_module_detail(symbols, module);
    }
    return MODULE_MISSING;
}

static bool can_count_cycles(void)
{
    struct event cycles;
    return event_parse(substring_trim("cycles", strlen("cycles")), &cycles) &&
           !event_availability(&cycles).problem;
}

static void read_profile(struct examination *examination, const struct profile *profile)
{
    const struct profile_process *process = profile_first_process(profile);
    const struct dump *dump = process->dump;
    for (size_t i = 0; i < dump->text_count && !examination->library_message; i++) {
        if (dump->texts[i].kind == DUMP_TEXT_MESSAGE)
            examination->library_message = xstrdup(dump->texts[i].text);
    }

    struct coverage coverage = profile_coverage(profile);
    examination->tick_ns = dump->header.kernel_tick_ns;
    examination->samples = coverage.samples;
    examination->expected_samples =
        (coverage.cpu - coverage.startup) / fmax(1e9 / coverage.hz, (double)examination->tick_ns);
    const struct profile_series *series = &profile->series[METRIC_CPU];
    for (size_t i = 0; i < series->count; i++)
        count_entry(examination, profile, &series->entries[i]);

    examination->perf_errno = dump->header.perf_errno;
    examination->has_fault_events = process->event_faults > 0;
    examination->has_hardware_counters = examination->has_fault_events && can_count_cycles();
    examination->libc_detail = libc_detail(profile->symbols);
}

static enum trial_outcome run_trial(struct examination *examination, const char *scratch,
                                    const struct symbols_options *symbols)
{
    AUTO_FREE char *out = xasprintf("%s/data", scratch);
    enum trial_outcome outcome = run_workload(scratch, out, &examination->cause);
    if (outcome != TRIAL_PROFILED)
        return outcome;

    /* Loading a run copies its program into the cache. */
    setenv("XDG_CACHE_HOME", scratch, true);
    struct query query = {
        .paths = (const char *[]){out},
        .path_count = 1,
        .symbols = *symbols,
        .required = METRIC_BIT(METRIC_CPU),
        .metrics = METRIC_BIT(METRIC_FAULTS),
    };
    AUTO_FREE char *error = NULL;
    struct profile *profile = load_profile(&query, &error);
    if (!profile)
        return TRIAL_NO_DUMP;
    read_profile(examination, profile);
    profile_destroy(profile);
    return TRIAL_PROFILED;
}

void examination_init(struct examination *examination, const struct symbols_options *symbols)
{
    /* An interruption waits until the temporary files are gone. */
    sigset_t interruptions, saved;
    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGTERM);
    sigaddset(&interruptions, SIGHUP);
    sigaddset(&interruptions, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &interruptions, &saved);

    *examination = (struct examination){.outcome = TRIAL_NO_SCRATCH};
    examine_output(examination);
    AUTO_FREE char *scratch = scratch_create();
    if (scratch) {
        examination->outcome = run_trial(examination, scratch, symbols);
        scratch_remove(scratch);
    }
    /* A file size limit is reported as a failed write, so its signal stays blocked. */
    sigaddset(&saved, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &saved, NULL);
}

void examination_deinit(struct examination *examination)
{
    free(examination->output_directory);
    free(examination->library_message);
}
