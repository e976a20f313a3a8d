/*
 * Who started and who reaped each process of a run. Private to the loader; reconcile.c uses it.
 *
 * A `task` is one pid from its fork to its end. It has one dump for each program that it ran under
 * the library. A `reap` is what the kernel added to a task's totals for children at one wait.
 */
#ifndef PROFINJ_PROFILE_LINEAGE_H
#define PROFINJ_PROFILE_LINEAGE_H

#include "analyzer/base/name_ids.h"
#include "analyzer/profile/profile.h"

/* Tasks are named by their index in lineage.tasks, which is in the order of their starts. */
enum task_id {
    NO_TASK
};

struct reap {
    uint32_t pid; /* 0 for children that were reaped past the hooks */
    bool has_status;
    int status;
    uint64_t time_ns;
    uint64_t cpu_ns;                   /* with the descendants that the child reaped in turn */
    uint64_t kernel_ns;                /* a part of it */
    enum task_id child;                /* NO_TASK if it has no dump */
    const struct program_start *start; /* the last that is known of that pid, or NULL */
};

/* A program that a task ran, in its own place or as a child. */
struct program_start {
    uint32_t pid;   /* 0 for the shell of system() or popen() */
    uint32_t flags; /* dump_program_flag */
    uint64_t time_ns;
    char *path;
    bool is_followed; /* by a dump, a reap or another start with that pid */
};

struct task {
    struct profile_process *first; /* its dumps */
    struct profile_process *last;
    uint32_t host;
    enum task_id same_pid;    /* the previous task with this pid */
    enum task_id parent;      /* NO_TASK if that has no dump */
    enum task_id first_child; /* of those with no reap of their own */
    enum task_id next_sibling;
    bool is_reaped;

    uint64_t cpu_ns; /* its own, as far as its dumps go */
    struct reap *reaps;
    size_t reap_count;
    size_t reap_capacity;
    struct program_start *starts;
    size_t start_count;
    size_t start_capacity;
    uint64_t children_cpu_ns; /* the kernel's running totals */
    uint64_t children_kernel_ns;
};

/* Starts as all zero. */
struct lineage {
    struct task *tasks; /* index 0 is unused */
    size_t count;
    size_t capacity;
    struct name_ids hosts;
    struct id_map latest; /* by pid and host */
};

/* Call for each process, oldest first, after its replay and while its dump is open. */
void lineage_add(struct lineage *lineage, struct profile_process *process);

/* Finds the task with this pid that started in a span of time and is not reaped yet. Reaps it. */
enum task_id lineage_reap(struct lineage *lineage, uint32_t host, uint32_t pid, uint64_t from_ns,
                          uint64_t to_ns);

/* After the last process: matches the reaps and the starts with tasks. */
void lineage_link(struct lineage *lineage);

void lineage_deinit(struct lineage *lineage);

/* The program that a task became at its last exec, or NULL. */
const struct program_start *task_last_exec(const struct task *task);

#endif
