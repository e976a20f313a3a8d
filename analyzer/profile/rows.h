/* One metric of a profile, grouped into the rows of a table. */
#ifndef PROFINJ_PROFILE_ROWS_H
#define PROFINJ_PROFILE_ROWS_H

#include "analyzer/profile/profile.h"

enum row_key {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_MODULE,
    BY_THREAD,
    BY_PROCESS,
    BY_HOST,
    BY_REGION,
    BY_PROGRAM,
    ROW_KEY_COUNT,
};

/* "function", "line"... */
extern const char *const row_key_names[ROW_KEY_COUNT];

/* Over the MPI ranks of a run. A rank in which the row never appears counts as 0. */
struct rank_spread {
    double min;
    double mean;
    double max;
    int32_t max_rank;
};

/* What does not apply to the key, or is unknown, is NULL or 0. */
struct row {
    const struct function *function;       /* by function, line */
    const char *file;                      /* by function (where it is defined), line, file */
    uint32_t line;                         /* by function (its first), line */
    const struct module *module;           /* by function, line, module; by file if that is NULL */
    const struct profile_thread *thread;   /* by thread */
    const struct profile_process *process; /* by thread, process, host, program */
    const struct profile_region *region;   /* by region */
    bool is_system;                        /* by function, line: not the user's code */
    bool has_namesake; /* by function, line: another module has a function of this name */
    bool is_label;     /* stands for no code, as "[startup]": `function` has the name, by any key */

    struct weight self;
    struct weight total; /* with its callees or inner regions; a sample counts once */
    double kernel;       /* the part of self in the kernel */
    double waiting;      /* the part of self off the CPU */
    double total_waiting;
    double idle; /* the part of self in idle threads; rows are sorted without it */
    double total_idle;
    const char *state; /* the NODE_STATE with the most weight in self */
    bool has_calls;
    uint64_t calls;
    struct rank_spread self_by_rank; /* where rows.rank_count is not 0 */
    struct rank_spread total_by_rank;
};

/* Starts as all zero: every row by function, most self first. */
struct rows_options {
    enum row_key by;
    bool sort_by_total;
    bool user_code;      /* like filter.user_code, for this table alone */
    const bool *skipped; /* by node, or NULL: leaves whose cost goes to their callers */
    /* These trim by the figure that is sorted on; 0 keeps all. */
    size_t top;
    double min_percent;
    uint64_t min_samples;
    bool drops_zeros;   /* rows that would show as 0.0%, unless their calls were counted */
    bool keeps_counted; /* a function whose calls were counted stays, beyond `top` */
};

struct rows {
    struct row *items;
    size_t count;
    size_t untrimmed_count;
    struct weight total;
    size_t rank_count; /* 0 unless the run has two ranks or more */
};

void rows_init(const struct profile *profile, enum metric metric,
               const struct rows_options *options, struct rows *rows);
void rows_deinit(struct rows *rows);

#endif
