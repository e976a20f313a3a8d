/* A command line, parsed. Texts point into argv, or into `expanded`. */
#ifndef PROFINJ_CLI_ARGUMENTS_H
#define PROFINJ_CLI_ARGUMENTS_H

#include "analyzer/base/moment.h"
#include "analyzer/cli/command.h"
#include "analyzer/views/render/table.h"

enum {
    NOT_GIVEN = -1
};

enum sort_order {
    SORT_SELF,
    SORT_TOTAL,
};

enum wrapper_choice {
    WRAPPERS_SKIP,
    WRAPPERS_KEEP,
};

struct arguments {
    const struct command *command;
    bool help;
    struct text_list operands; /* the words that are not options: paths, a function */
    struct text_list inputs;   /* after -i */

    struct text_list paths; /* both, once arguments_query has run */

    int metric; /* an enum metric, or NOT_GIVEN */
    int by;     /* an enum row_key, or NOT_GIVEN */
    int format; /* an enum format */
    int sort;   /* an enum sort_order, or NOT_GIVEN */
    const char *output;

    uint64_t top;       /* see arguments_row_limit */
    double min_percent; /* NOT_GIVEN, which is below every share */
    uint64_t min_samples;

    struct text_list focus;
    struct text_list ignore;
    struct text_list threads;
    struct text_list pids;
    struct text_list regions;
    bool first_call;
    bool later_calls;
    uint64_t slower_than_ns;
    struct moment from;
    struct moment to;
    uint64_t last_ns;

    int frames;   /* an enum frame_choice */
    int wrappers; /* an enum wrapper_choice, or NOT_GIVEN */
    bool user_code;
    bool no_inline;
    bool merge_templates;

    struct text_list debug_dirs;
    struct text_list source_maps;
    const char *sysroot;
    bool debuginfod;

    char **program;        /* CMD..., ended by NULL; NULL if there is none */
    const char **settings; /* a value or NULL for each row of settings_table */
    bool jit;

    /* All that the command takes, its own first. The common ones point into this struct. */
    struct option_spec *options;
    size_t option_count;
    size_t option_capacity;
    size_t own_option_count;
    char **setting_names;

    /* Paths with "~" expanded. */
    char **expanded;
    size_t expanded_count;
    size_t expanded_capacity;
};

/* Sets the defaults and gathers the options. The struct must not move afterwards. */
void arguments_init(struct arguments *arguments, const struct command *command);
void arguments_deinit(struct arguments *arguments);

/* `words` follow the command's name, up to a NULL. On wrong usage, says so and returns false. */
bool arguments_parse(struct arguments *arguments, char **words);

/* Whether a path names no file and has quotes around it or a carriage return at its end. */
bool argument_is_mistyped_path(const char *path);

/* Says what is wrong and where help is. Returns STATUS_BAD_USAGE. */
__attribute__((format(printf, 2, 3))) int usage_error(const struct arguments *arguments,
                                                      const char *format, ...);

/* --top N, where 0 is all. Without it, `text_default` for text, and all for JSON and CSV. */
size_t arguments_row_limit(const struct arguments *arguments, size_t text_default);

/* Removes the first operand and returns it, or returns NULL. */
const char *arguments_take_operand(struct arguments *arguments);

#endif
