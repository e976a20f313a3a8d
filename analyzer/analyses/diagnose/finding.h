/*
 * A finding is one performance problem: its kind, its source line, its cost and the evidence.
 * These are facts only. views/findings turns them into sentences and advice.
 */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_FINDING_H
#define PROFINJ_ANALYSES_DIAGNOSE_FINDING_H

#include "analyzer/analyses/diagnose/blocking_calls.h"
#include "analyzer/analyses/diagnose/library_call.h"
#include "analyzer/analyses/diagnose/locks.h"

enum finding_kind {
    FINDING_STRIDE,
    FINDING_POINTER_CHASE,
    FINDING_REFAULT,
    FINDING_CHURN,
    FINDING_GROWTH,
    FINDING_UNTOUCHED,
    FINDING_KERNEL,
    FINDING_CONTENTION,
    FINDING_IMBALANCE,
    FINDING_SERIAL_PHASE,
    FINDING_MEASURED_WAIT, /* from wall mode's samples */
    FINDING_INFERRED_WAIT, /* from the kernel's totals and the machine code */
};

/* Where the memory that a loop accesses comes from. Both are NULL if that is unknown. */
struct data_origin {
    const struct frame *site; /* the line that allocated it */
    const char *variable;     /* the global variable that holds it */
};

/* A number of heap blocks or calls. It is an estimate unless all of them were recorded. */
struct site_count {
    double value;
    bool is_exact;
    double samples; /* that an estimate rests on */
};

/* Where the allocating function is called from. */
struct site_caller {
    const struct frame *frame; /* NULL if it is not user code */
    bool has_others;
};

enum stride_source {
    STRIDE_CONSTANT, /* in the instructions */
    STRIDE_REGISTER, /* in the sampled registers */
    STRIDE_ROWS,     /* inferred from the distance between the rows of m[i][j] */
};

struct stride_finding {
    uint64_t stride_bytes;
    enum stride_source source;
    uint64_t used_bytes; /* of each stride */
    bool crosses_pages;  /* the stride is a page or more */
    bool can_swap_loops; /* an outer loop goes to the adjacent element */
    double block_bytes;  /* of the whole array */
    bool is_lower_bound; /* block_bytes is only what the loop is known to cover */
    const char *type;    /* a struct whose size is the stride, or NULL */
    const struct frame *loop;
    struct data_origin origin;
};

struct chase_finding {
    bool is_linked;      /* each node points to the next; otherwise an array points to them */
    bool has_own_blocks; /* each node is a heap block, of node_bytes on average */
    double node_bytes;
    struct site_count blocks; /* NAN if unknown */
    double bytes;
    double far_share;            /* of the links, those that lead far away; NAN if unknown */
    const struct module *module; /* that has the load instructions */
    struct data_origin origin;
};

struct refault_finding {
    bool is_heap;      /* otherwise the line calls mmap */
    double size_bytes; /* the mean */
    bool has_one_size;
    struct site_count times;
    size_t sibling_lines; /* of its function that do the same, and count in the figures below */
    struct weight faults;
    double fault_share; /* of the run's faults */
    double kernel_ns;
    struct site_caller caller;
};

struct churn_finding {
    bool is_mostly_realloc;
    struct site_count calls;
    struct site_count reallocs;
    double size_bytes; /* the mean */
    double largest_bytes;
    double lifetime_ns; /* the mean */
    double allocator_ns;
    struct site_caller caller;
};

struct growth_finding {
    double bytes_per_second;
    double live_bytes; /* at their highest */
    double samples;    /* the recorded blocks among them */
    bool is_exact;
};

struct untouched_finding {
    double asked_bytes;
    double resident_bytes;
};

/* Time in one call: CPU time in the kernel, or time blocked. */
struct call_finding {
    struct library_call call;
    double ns;
};

struct inferred_wait_finding {
    double blocked_ns;
    double elapsed_ns;
    uint64_t waits;
    /* If the finding has a frame, it is that of the first candidate. */
    struct blocking_calls candidates;
};

struct contention_finding {
    const struct lock *lock;
    const struct lock_holder *holder;
    double lost_share; /* of the time that threads ran or waited for this lock */
};

/* How some work was split among threads or ranks. */
struct imbalance_finding {
    size_t members;
    bool is_over_ranks;
    bool is_dynamic; /* the region hands out its iterations or tasks on demand */
    const struct profile_thread *slowest;
    struct weight total;
    struct weight max;
    double min_ns;
    double saving_ns; /* by an even split */
};

struct finding {
    enum finding_kind kind;
    const struct frame *frame; /* in user code if the stack has any; NULL if the line is unknown */
    double share;              /* from 0 to 1; of CPU time, memory or wall time, by the kind */
    const struct profile_process *process; /* with most of the cost; NULL if unknown */
    size_t process_count;                  /* that have some of it */
    /* For a stride or a pointer chase: the function's share of the samples of PROFINJ_EVENT. */
    const char *event; /* NULL if there are too few samples */
    double event_share;
    union {
        struct stride_finding stride;
        struct chase_finding chase;
        struct refault_finding refault;
        struct churn_finding churn;
        struct growth_finding growth;
        struct untouched_finding untouched;
        struct contention_finding contention;
        struct imbalance_finding imbalance; /* also of a serial phase */
        struct call_finding kernel;
        struct call_finding measured_wait;
        struct inferred_wait_finding inferred_wait;
    };
};

struct findings {
    struct finding *items;
    size_t count;
    size_t capacity;
    size_t installed_count; /* left out, since only a change to installed code would help */
    bool has_built_data;    /* memory grew, but as the work of a program that then ended */
};

/* The caller fills in the evidence. The result is valid until the next finding is added. */
struct finding *findings_add(struct findings *findings, enum finding_kind kind,
                             const struct frame *frame, double share);

/* Whether there is one of this kind on the line of `frame`, or anywhere if `frame` is NULL. */
bool findings_have(const struct findings *findings, enum finding_kind kind,
                   const struct frame *frame);

/* Drops those with a smaller share. */
void findings_trim(struct findings *findings, double min_share);

void findings_deinit(struct findings *findings);

#endif
