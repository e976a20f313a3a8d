/* Warnings about what the dumps lack. Each is given once, however many processes it concerns. */
#include <errno.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/name_ids.h"
#include "analyzer/base/path.h"
#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "analyzer/symbols/system_code.h"
#include "analyzer/views/report/run_warnings.h"

enum {
    MAX_DAMAGE_WARNINGS = 3
};

const struct loss_info loss_table[LOSS_KINDS] = {
    [DUMP_LOSS_THREADS] = {"threads", "threads that were not profiled",
                           "there was no memory for their state; raise `ulimit -v`"},
    [DUMP_LOSS_TIMERS] = {"timers", "threads with no sampling timer",
                          "their time shows as [unsampled]; raise `ulimit -i`"},
    [DUMP_LOSS_ALLOCATIONS] = {"allocations", "allocations that were not recorded",
                               "heap figures are too low; raise PROFINJ_HEAP"},
    [DUMP_LOSS_FREES] = {"frees", "frees that were not recorded",
                         "live and peak bytes are too high; raise PROFINJ_HEAP"},
    [DUMP_LOSS_MAPPINGS] = {"mappings", "changes of mappings that were not recorded",
                            "mapped bytes and the owners of faults may be wrong"},
    [DUMP_LOSS_FAULT_EVENTS] = {"fault_events", "threads with no perf event for faults", NULL},
    [DUMP_LOSS_CLOCK_EVENTS] = {"clock_events", "threads held to the kernel's tick", NULL},
    [DUMP_LOSS_LOCK_WAITS] = {"lock_waits", "lock waits in threads that were not profiled",
                              "the waited time is too low"},
    [DUMP_LOSS_MODULES] = {"modules", "modules that were not recorded", "their code has no names"},
    [DUMP_LOSS_KEPT] = {"kept", "records that did not fit in PROFINJ_KEEP",
                        "live blocks, stacks, inlined JIT frames or whole threads are missing; "
                        "raise PROFINJ_KEEP or PROFINJ_HEAP"},
};

static const struct {
    const char *cause;
    const char *remedy;
} stops[] = {
    [DUMP_STOP_MAX_SIZE] = {"the dump reached PROFINJ_MAX_SIZE",
                            "raise that, or set PROFINJ_KEEP to keep the newest part"},
    [DUMP_STOP_FILE_LIMIT] = {"the dump reached the limit on file size (RLIMIT_FSIZE)",
                              "raise `ulimit -f`"},
    [DUMP_STOP_DISK_FULL] = {"the disk was full", "make room, or set PROFINJ_OUT"},
    [DUMP_STOP_NO_MEMORY] = {"there was no memory to map the dump", "raise `ulimit -v`"},
};

const char *stop_cause_text(const struct dump *dump)
{
    uint32_t stop = dump->header.stop;
    if (stop == DUMP_STOP_NONE)
        return NULL;
    return stop < ARRAY_LENGTH(stops) ? stops[stop].cause : "the library gave up";
}

static const struct perf_refusal {
    int error;
    const char *cause;
    const char *remedy;
} perf_refusals[] = {
    {-1, "PROFINJ_PERF is off", "unset PROFINJ_PERF"},
    {EACCES, "this user may not open perf events (Permission denied)",
     "have root set kernel.perf_event_paranoid to 2 or less"},
    {EPERM, "perf_event_open is blocked, as by a container's seccomp filter",
     "allow perf_event_open in the seccomp profile"},
    {ENOSYS, "this kernel or sandbox has no perf_event_open", "record on a system that has it"},
    {EMFILE, "there were too few file descriptors for perf events", "raise `ulimit -n`"},
    {ENOMEM, "there was too little locked memory for perf events", "raise `ulimit -l`"},
};

static const struct perf_refusal *find_perf_refusal(int perf_errno)
{
    for (size_t i = 0; i < ARRAY_LENGTH(perf_refusals); i++) {
        if (perf_refusals[i].error == perf_errno)
            return &perf_refusals[i];
    }
    return NULL;
}

char *perf_refusal_cause(int perf_errno)
{
    const struct perf_refusal *known = find_perf_refusal(perf_errno);
    return known ? xstrdup(known->cause)
                 : xasprintf("perf_event_open was refused: %s", strerror(perf_errno));
}

const char *perf_refusal_remedy(int perf_errno)
{
    const struct perf_refusal *known = find_perf_refusal(perf_errno);
    return known ? known->remedy : "record on a system that has perf events";
}

char *perf_refusal_text(const struct profile *profile)
{
    int error = profile_perf_errno(profile);
    return error ? perf_refusal_cause(error) : NULL;
}

/* The selected processes that a warning is about. */
struct affected {
    const struct profile_process *first;
    char *text; /* "app (pid 12) and 3 more"; NULL if there is none */
};

static struct affected affected(const struct profile *profile,
                                bool (*holds)(const struct profile_process *process))
{
    struct affected found = {0};
    size_t count = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        if (process->is_selected && holds(process) && count++ == 0)
            found.first = process;
    }
    if (count == 1)
        found.text = xasprintf("%s (pid %u)", found.first->name, found.first->dump->header.pid);
    else if (count)
        found.text = xasprintf("%s (pid %u) and %zu more", found.first->name,
                               found.first->dump->header.pid, count - 1);
    return found;
}

static bool was_stopped(const struct profile_process *process)
{
    return process->dump->header.stop != DUMP_STOP_NONE;
}

static bool is_running(const struct profile_process *process)
{
    return process->is_running;
}

static bool was_killed(const struct profile_process *process)
{
    return process->dump->header.end == DUMP_END_NONE && !process->is_running &&
           !process->was_seen_to_exit && !was_stopped(process);
}

static bool hides_allocator(const struct profile_process *process)
{
    return process->dump->header.flags & DUMP_ALLOCATOR_UNSEEN &&
           process->dump->header.modes & DUMP_MODE_HEAP;
}

static void check_stops(struct profile *profile)
{
    struct affected stopped = affected(profile, was_stopped);
    if (!stopped.first)
        return;
    uint32_t stop = stopped.first->dump->header.stop;
    warnings_add(&profile->warnings, "stopped",
                 "recording of %s stopped after %s, because %s; what came later is missing; %s",
                 stopped.text,
                 readable_ns((double)(stopped.first->end_ns - stopped.first->start_ns)).text,
                 stop_cause_text(stopped.first->dump),
                 stop < ARRAY_LENGTH(stops) ? stops[stop].remedy : "see `profinj info`");
    free(stopped.text);
}

static void check_ends(struct profile *profile)
{
    AUTO_FREE char *running = affected(profile, is_running).text;
    if (running)
        warnings_add(&profile->warnings, "still-running",
                     "still running: %s; this is the profile so far", running);
    AUTO_FREE char *killed = affected(profile, was_killed).text;
    if (killed)
        warnings_add(&profile->warnings, "no-exit",
                     "no exit was recorded for %s: killed, crashed, or running elsewhere; the "
                     "profile holds everything up to the last sample",
                     killed);
}

static void check_expiry(struct profile *profile)
{
    const struct filter *filter = &profile->query.filter;
    if (profile->horizon_ns <= filter->from_ns)
        return;
    uint64_t start = profile->start_realtime_ns;
    uint64_t end_ns = profile->end_ns > profile->horizon_ns ? profile->end_ns : profile->horizon_ns;
    warnings_add(&profile->warnings, "expired",
                 "PROFINJ_KEEP has kept the samples of the last %s of %s, from %s to %s; live "
                 "blocks of any age count, and earlier peaks and growth come from snapshots",
                 readable_duration((double)(end_ns - profile->horizon_ns)).text,
                 readable_duration((double)end_ns).text,
                 readable_clock(start + profile->horizon_ns).text,
                 readable_clock(start + end_ns).text);
}

/* The library whose malloc comes ahead of the hook; NULL if that is the program's own. */
static const char *allocator_ahead(const struct dump *dump)
{
    for (size_t i = 0; i < dump->module_count; i++) {
        const struct dump_module *module = &dump->modules[i];
        /* Older dumps flag libc here. */
        if (module->flags & DUMP_MODULE_ALLOCATOR && !(module->flags & DUMP_MODULE_PROGRAM) &&
            !starts_with(path_base(module->path), "libc."))
            return path_base(module->path);
    }
    return NULL;
}

static const struct module *program_of(const struct profile_process *process)
{
    for (size_t i = 0; i < process->dump->module_count; i++) {
        if (process->dump->modules[i].flags & DUMP_MODULE_PROGRAM)
            return process->modules[i];
    }
    return NULL;
}

static bool is_installed_program(const struct profile_process *process)
{
    const struct module *program = program_of(process);
    return program && is_installed_file(program->path);
}

static void check_allocator(struct profile *profile)
{
    bool shows_heap = false;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        shows_heap |= profile->gathered & METRIC_BIT(metric) && metric_table[metric].is_allocation;
    struct affected hiding = affected(profile, hides_allocator);
    const char *ahead = hiding.first ? allocator_ahead(hiding.first->dump) : NULL;
    if (ahead && shows_heap)
        warnings_add(&profile->warnings, "unseen-allocator",
                     "%s comes ahead of libprofinj.so in LD_PRELOAD of %s, so its allocations are "
                     "not seen; put libprofinj.so first",
                     ahead, hiding.text);
    else if (hiding.first && shows_heap)
        warnings_add(
            &profile->warnings, "unseen-allocator",
            "an allocator is linked statically into %s, so its allocations are not seen; %s",
            hiding.text,
            is_installed_program(hiding.first)
                ? "the metric faults shows the code that first touched its memory"
                : "link it as a shared library, or mark blocks with profinj_alloc");
    free(hiding.text);
}

static void check_damage(struct profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct dump *dump = profile->processes[i].dump;
        if (dump->damage.what && count++ < MAX_DAMAGE_WARNINGS)
            warnings_add(&profile->warnings, "damaged-dump",
                         "%s is damaged at offset %llu: %s; what could be saved is shown",
                         dump->path, (unsigned long long)dump->damage.offset, dump->damage.what);
    }
    if (count > MAX_DAMAGE_WARNINGS)
        warnings_add(&profile->warnings, "damaged-dump", "%zu more dumps are damaged",
                     count - MAX_DAMAGE_WARNINGS);
}

static void check_losses(struct profile *profile)
{
    /* After a stop no record is written, and the warning about that says so. */
    AUTO_FREE char *stopped = affected(profile, was_stopped).text;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        uint64_t count = profile_losses(profile, kind);
        bool is_of_threads = kind == DUMP_LOSS_THREADS || kind == DUMP_LOSS_TIMERS;
        if (count && loss_table[kind].effect && (is_of_threads || !stopped))
            warnings_add(&profile->warnings, "lost-records", "%s: %s; %s", loss_table[kind].what,
                         readable_count((double)count).text, loss_table[kind].effect);
    }
}

/* The selected processes that ran one path. */
struct program_use {
    const struct module *build; /* the first */
    bool has_other_build;
    double cpu_ns;
};

/*
 * A run's name was used again after a rebuild, so two versions of each function are mixed. The test
 * programs of a configure script also share a path, but cost too little to matter.
 */
static void check_builds(struct profile *profile)
{
    const double least_share = 0.05;
    struct name_ids paths = {0};
    AUTO_FREE struct program_use *uses = xcalloc(profile->process_count + 1, sizeof(*uses));
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        const struct module *program = program_of(process);
        if (!program || !process->is_selected)
            continue;
        struct program_use *use = &uses[name_id(&paths, program->path)];
        use->build = use->build ? use->build : program;
        use->has_other_build |= use->build != program;
        use->cpu_ns += (double)usage_cpu_ns(&process->status.usage);
    }
    double least_ns = least_share * (double)usage_cpu_ns(&profile->totals.usage);
    for (size_t i = 0; i <= profile->process_count; i++) {
        if (uses[i].has_other_build && uses[i].cpu_ns >= least_ns)
            warnings_add(&profile->warnings, "two-builds",
                         "this run holds two builds of %s, and adds them together; give each its "
                         "own PROFINJ_RUN and compare them with `profinj diff`, or pick one with "
                         "--pid",
                         uses[i].build->path);
    }
    name_ids_deinit(&paths);
}

static void warn_about_recording(void *loader)
{
    struct profile *profile = loader_profile(loader);
    check_damage(profile);
    check_stops(profile);
    check_ends(profile);
    check_expiry(profile);
    check_losses(profile);
    check_allocator(profile);
    check_builds(profile);
}

const struct observer recording_warnings_observer = {.finish = warn_about_recording};
