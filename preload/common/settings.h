/*
 * The PROFINJ_ variables. One table drives the library's parser and `profinj record`'s options, so
 * the analyzer links this file too. Parsing neither allocates nor prints.
 */
#ifndef PROFINJ_COMMON_SETTINGS_H
#define PROFINJ_COMMON_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SETTINGS_PREFIX "PROFINJ_"

/*
 * Not a setting: the first process of a run leaves "<pid>:<start in monotonic ns>" here for its
 * descendants. A launcher that wants a new run removes it.
 */
#define SETTINGS_ORIGIN "PROFINJ_ORIGIN"

/* Not a setting: `profinj record` sets it to have the library record `profinj` itself. */
#define SETTINGS_RECORD_SELF "PROFINJ_RECORD_SELF"

/*
 * Not a setting either: the abstract socket on which `profinj record` takes the files of modules.
 * The name starts with the number of seccomp filters that the recorder itself runs under.
 */
#define SETTINGS_RECORDER "PROFINJ_RECORDER"

/* PROFINJ_KEEP: a size or a time. */
struct keep_setting {
    uint64_t bytes;
    uint64_t ns;
    bool is_on;
};

/* Not a setting: `profinj record --jit` sets it. It turns on reading of GDB's JIT interface. */
#define SETTINGS_JIT "PROFINJ_JIT"

/* Strings point into the parsed value, and are NULL if unset. */
struct settings {
    const char *out;
    const char *run;
    const char *event;
    const char *counters;
    const char *calls;
    uint64_t modes; /* dump_mode bits */
    uint64_t hz;
    uint64_t heap_period;  /* 0 is exact */
    uint64_t fault_period; /* 0 is automatic, 1 is exact */
    uint64_t depth;
    uint64_t max_size;
    uint64_t max_run_size;
    struct keep_setting keep;
    uint64_t delay_ns;
    uint64_t duration_ns; /* 0 is no limit */
    uint64_t signal;
    uint64_t toggle; /* 0 is none */
    bool heap_is_auto;
    bool perf;
    bool children;
    bool forces_children;
    bool interpreters;
    bool quiet;
};

struct setting {
    const char *name;          /* after the prefix: "MAX_SIZE" */
    const char *placeholder;   /* for usage lines: "SIZE"; NULL for a switch */
    const char *default_value; /* the default as a user would type it, or NULL */
    const char *accepted;      /* completes "expected ..." */
    const char *help;
    bool (*parse)(const struct setting *setting, const char *value, void *field);
    size_t offset;
    uint64_t minimum;
    uint64_t maximum;
};

extern const struct setting settings_table[];
extern const size_t settings_count;

/* Sets every default. */
void settings_init(struct settings *settings);

/* Finds a setting by its name after the prefix, or returns NULL. */
const struct setting *setting_find(const char *name, size_t length);

/* Returns false, and changes nothing, if the value is not accepted. Empty means the default. */
bool setting_parse(const struct setting *setting, const char *value, struct settings *settings);

#define PATH_ACCEPTED "with no quotes around it and no carriage return at its end"

/* Whether a path has either, as from an environment file that no shell read or that has CRLF. */
bool path_is_mistyped(const char *path);

#endif
