/* Builds profile.escapes: the programs that ran without the library, by name and cause. */
#ifndef PROFINJ_PROFILE_ESCAPES_H
#define PROFINJ_PROFILE_ESCAPES_H

#include "analyzer/dump/exit_note.h"
#include "analyzer/profile/lineage.h"

/* In place of the CPU time of a program whose end nobody recorded. */
#define ESCAPE_UNKNOWN_NS UINT64_MAX

struct escapes {
    struct profile *profile;
    bool run_is_full; /* it reached PROFINJ_MAX_RUN_SIZE */
    size_t capacity;
    struct name_ids ids;
};

void escapes_init(struct escapes *escapes, struct profile *profile, bool run_is_full);

/* The program that a task became by an exec. */
void escapes_add_exec(struct escapes *escapes, const struct task *task, uint64_t cpu_ns);

/* A child with no dump. `start` is NULL if its program is unknown. */
void escapes_add_child(struct escapes *escapes, const struct task *parent,
                       const struct program_start *start, uint64_t cpu_ns);

/* The command of `profinj record` itself. */
void escapes_add_command(struct escapes *escapes, const struct exit_note *note, uint64_t cpu_ns);

/* Sorts the list, and frees the rest. */
void escapes_finish(struct escapes *escapes);

#endif
