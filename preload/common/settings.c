#include "preload/common/settings.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

#include "preload/common/compiler.h"
#include "preload/common/format.h"
#include "preload/common/quantity.h"

static struct substring trimmed(const char *value)
{
    return substring_trim(value, strlen(value));
}

static bool store(uint64_t number, void *field)
{
    *(uint64_t *)field = number;
    return true;
}

static bool store_in_range(const struct setting *setting, uint64_t number, void *field)
{
    return number >= setting->minimum && number <= setting->maximum && store(number, field);
}

static bool parse_text(const struct setting *setting, const char *value, void *field)
{
    if (strlen(value) > setting->maximum)
        return false;
    *(const char **)field = value;
    return true;
}

bool path_is_mistyped(const char *path)
{
    size_t length = strlen(path);
    bool is_quoted = length >= 2 && strchr("\"'", path[0]) && path[length - 1] == path[0];
    return is_quoted || (length && path[length - 1] == '\r');
}

static bool parse_path(const struct setting *setting, const char *value, void *field)
{
    return !path_is_mistyped(value) && parse_text(setting, value, field);
}

static bool parse_file_name(const struct setting *setting, const char *value, void *field)
{
    return !strchr(value, '/') && strcmp(value, ".") != 0 && strcmp(value, "..") != 0 &&
           parse_text(setting, value, field);
}

static bool parse_count(const struct setting *setting, const char *value, void *field)
{
    uint64_t count;
    return quantity_parse_count(value, &count) && store_in_range(setting, count, field);
}

static bool parse_size(const struct setting *setting, const char *value, void *field)
{
    uint64_t bytes;
    return quantity_parse_size(value, &bytes) && store_in_range(setting, bytes, field);
}

static bool parse_time(const struct setting *setting, const char *value, void *field)
{
    uint64_t ns;
    return quantity_parse_time(value, &ns) && store_in_range(setting, ns, field);
}

static bool parse_switch(const struct setting *setting, const char *value, void *field)
{
    (void)setting;
    return quantity_parse_switch(value, field);
}

static bool parse_faults(const struct setting *setting, const char *value, void *field)
{
    if (substring_is(trimmed(value), "auto"))
        return store(0, field);
    return substring_is(trimmed(value), "exact") ? store(1, field)
                                                 : parse_size(setting, value, field);
}

/* "30m" is minutes. "200M" and "200" could be a size or a time, so they are refused. */
static bool parse_keep(const struct setting *setting, const char *value, void *field)
{
    const uint64_t least_ns = 1000000000;
    struct keep_setting keep = {.is_on = true};
    struct substring part = trimmed(value);
    bool is_time = quantity_parse_time(value, &keep.ns);
    bool is_size = quantity_parse_size(value, &keep.bytes);
    if (is_time && part.start[part.length - 1] == 'm') {
        is_size = false;
        keep.bytes = 0;
    }
    bool is_in_range = is_time ? keep.ns >= least_ns && keep.ns < UINT64_C(1) << 60
                               : keep.bytes >= setting->minimum && keep.bytes <= setting->maximum;
    if (is_time == is_size || !is_in_range)
        return false;
    *(struct keep_setting *)field = keep;
    return true;
}

static bool parse_modes(const struct setting *setting, const char *value, void *field)
{
    /* In the order of the dump_mode bits. */
    static const char *const names[] = {"cpu", "wall", "heap", "faults", "locks"};
    const size_t count = COUNT_OF(names);
    uint64_t modes = 0;
    while (*value) {
        size_t length = strcspn(value, ", ");
        struct substring part = substring_trim(value, length);
        value += length + (value[length] != '\0');
        if (part.length == 0)
            continue;
        size_t i = 0;
        while (i < count && !substring_is(part, names[i]))
            i++;
        if (i == count)
            return false;
        modes |= 1U << i;
    }
    /* CPU samples tell whether the holder of a lock was computing. */
    if (modes & DUMP_MODE_LOCKS)
        modes |= DUMP_MODE_CPU;
    return store_in_range(setting, modes, field);
}

/* Only signals that can be caught, that no instruction raises and that are not for job control. */
static bool parse_signal(const struct setting *setting, const char *value, void *field)
{
    static const char *const names[] = {
        [SIGHUP] = "hup",   [SIGINT] = "int",     [SIGQUIT] = "quit",     [SIGUSR1] = "usr1",
        [SIGUSR2] = "usr2", [SIGALRM] = "alrm",   [SIGTERM] = "term",     [SIGSTKFLT] = "stkflt",
        [SIGURG] = "urg",   [SIGXCPU] = "xcpu",   [SIGVTALRM] = "vtalrm", [SIGPROF] = "prof",
        [SIGIO] = "io",     [SIGWINCH] = "winch", [SIGPWR] = "pwr",
    };
    struct substring part = trimmed(value);
    if (part.length > 3 && substring_is((struct substring){part.start, 3}, "sig"))
        part = (struct substring){part.start + 3, part.length - 3};

    uint64_t number = 0;
    if (part.length >= 5 && !quantity_parse_count(value, &number)) {
        struct substring base = {part.start, 5};
        bool from_min = substring_is(base, "rtmin");
        uint64_t step = 0;
        if ((from_min || substring_is(base, "rtmax")) &&
            (part.length == 5 || (part.start[5] == (from_min ? '+' : '-') &&
                                  quantity_parse_count(part.start + 6, &step))) &&
            step <= (uint64_t)(SIGRTMAX - SIGRTMIN))
            return store(from_min ? SIGRTMIN + step : SIGRTMAX - step, field);
    }
    if (quantity_parse_count(value, &number) && number >= (uint64_t)SIGRTMIN)
        return store_in_range(setting, number, field);
    for (size_t i = 1; i < COUNT_OF(names); i++) {
        if (names[i] && (number == i || substring_is(part, names[i])))
            return store(i, field);
    }
    return false;
}

#define FIELD(name) offsetof(struct settings, name)

static bool parse_heap(const struct setting *setting, const char *value, void *field)
{
    struct settings *settings = (struct settings *)((char *)field - FIELD(heap_period));
    bool is_auto = substring_is(trimmed(value), "auto");
    if (substring_is(trimmed(value), "exact"))
        store(0, field);
    else if (!parse_size(setting, is_auto ? "512K" : value, field))
        return false;
    settings->heap_is_auto = is_auto;
    return true;
}

static bool parse_children(const struct setting *setting, const char *value, void *field)
{
    struct settings *settings = (struct settings *)((char *)field - FIELD(children));
    bool is_forced = substring_is(trimmed(value), "force");
    if (!parse_switch(setting, is_forced ? "on" : value, field))
        return false;
    settings->forces_children = is_forced;
    return true;
}

#define SWITCH "on or off"
#define SIGNAL "a signal such as PROF, USR2, 12 or RTMIN+3 that no fault, child or pipe raises"
#define TIME "a time such as 500ms, 10s or 2m"

const struct setting settings_table[] = {
    {"OUT", "DIR", "profinj.data", "the path of a directory, " PATH_ACCEPTED, "Directory for runs",
     parse_path, FIELD(out), 0, PATH_MAX - 512},
    {"RUN", "NAME", NULL, "a name of up to 255 bytes without '/'",
     "The run's name (default: program, time and pid)", parse_file_name, FIELD(run), 0, NAME_MAX},
    {"MODE", "LIST", "cpu,heap,faults", "a list of cpu, wall, heap, faults and locks",
     "What to record: cpu, wall, heap, faults, locks", parse_modes, FIELD(modes), 1, UINT64_MAX},
    {"HZ", "N", "250", "a number from 1 to 10000", "Samples a second for each thread", parse_count,
     FIELD(hz), 1, 10000},
    {"HEAP", "SIZE", "auto", "auto, exact, or a size from 1 to 1024G such as 64K",
     "Mean bytes between heap samples, exact, or auto", parse_heap, FIELD(heap_period), 1,
     1ULL << 40},
    {"FAULTS", "N", "auto", "auto, exact, or a number from 1 to 1048576",
     "Mean page faults between samples, exact, or auto", parse_faults, FIELD(fault_period), 1,
     1 << 20},
    {"EVENT", "NAME[@PERIOD]", NULL, "a perf event, with an optional @PERIOD",
     "Also sample on a perf event", parse_text, FIELD(event), 0, 255},
    {"COUNTERS", "LIST", NULL, "a list of perf events",
     "Perf events to count, for the process and for each region", parse_text, FIELD(counters), 0,
     4095},
    {"CALLS", "LIST", NULL, "a list of functions", "Functions whose calls are counted exactly",
     parse_text, FIELD(calls), 0, DUMP_MAX_TEXT},
    {"PERF", NULL, "on", SWITCH, "Use perf_event_open", parse_switch, FIELD(perf), 0, 0},
    {"SIGNAL", "SIGNAL", "PROF", SIGNAL, "The sampling signal", parse_signal, FIELD(signal), 1, 64},
    {"DEPTH", "N", "1024", "a number from 2 to 65536",
     "Frames kept; a deeper stack keeps both its ends", parse_count, FIELD(depth), 2,
     DUMP_MAX_DEPTH},
    {"MAX_SIZE", "SIZE", "1G", "a size from 16K to 1024G", "Limit for one dump", parse_size,
     FIELD(max_size), 16 << 10, 1ULL << 40},
    {"MAX_RUN_SIZE", "SIZE", "8G", "a size such as 500M or 8G",
     "Once a run is this large, new processes are not profiled", parse_size, FIELD(max_run_size), 1,
     UINT64_MAX},
    {"KEEP", "TIME|SIZE", NULL,
     "a time from 1s, such as 30m, 12h or 7d, or a size from 256K, such as 200MB or 1G (200M could "
     "be either)",
     "Record without end, and keep the newest part of each process", parse_keep, FIELD(keep),
     256 << 10, 1ULL << 40},
    {"CHILDREN", NULL, "on", "on, off or force",
     "Profile child processes; with force, also where LD_PRELOAD is cleared", parse_children,
     FIELD(children), 0, 0},
    {"INTERPRETERS", NULL, "on", SWITCH, "Record the frames of Python and Lisp code", parse_switch,
     FIELD(interpreters), 0, 0},
    {"DELAY", "TIME", NULL, TIME, "Begin to record this long after the run starts", parse_time,
     FIELD(delay_ns), 0, 1ULL << 60},
    {"DURATION", "TIME", NULL, TIME ", above 0", "Record for this long", parse_time,
     FIELD(duration_ns), 1, 1ULL << 60},
    {"TOGGLE", "SIGNAL", NULL, SIGNAL, "A signal that pauses and resumes recording", parse_signal,
     FIELD(toggle), 1, 64},
    {"QUIET", NULL, "off", SWITCH, "Print no message at all", parse_switch, FIELD(quiet), 0, 0},
};

const size_t settings_count = COUNT_OF(settings_table);

void settings_init(struct settings *settings)
{
    *settings = (struct settings){0};
    for (size_t i = 0; i < settings_count; i++)
        setting_parse(&settings_table[i], "", settings);
}

const struct setting *setting_find(const char *name, size_t length)
{
    for (size_t i = 0; i < settings_count; i++) {
        const struct setting *setting = &settings_table[i];
        if (strlen(setting->name) == length && memcmp(setting->name, name, length) == 0)
            return setting;
    }
    return NULL;
}

/* "none" unsets a setting that has no default, unless it could name a run or a function. */
static bool says_none(const struct setting *setting, const char *value)
{
    return !setting->default_value && setting->offset != FIELD(run) &&
           setting->offset != FIELD(calls) && substring_is(trimmed(value), "none");
}

bool setting_parse(const struct setting *setting, const char *value, struct settings *settings)
{
    bool as_typed = setting->parse == parse_text || setting->parse == parse_path ||
                    setting->parse == parse_file_name;
    if ((as_typed ? value[0] == '\0' : trimmed(value).length == 0) || says_none(setting, value))
        value = setting->default_value;
    return !value || setting->parse(setting, value, (char *)settings + setting->offset);
}
