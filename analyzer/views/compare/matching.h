/*
 * Matches the functions of two profiles across a rebuild, by name. Files and libraries are compared
 * only if a profile has several functions with one name. So a program, a library or a file may be
 * renamed or moved between the runs.
 */
#ifndef PROFINJ_VIEWS_COMPARE_MATCHING_H
#define PROFINJ_VIEWS_COMPARE_MATCHING_H

#include "analyzer/profile/profile.h"

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT,
};

struct matched_function {
    const struct function *functions[SIDE_COUNT]; /* NULL on a side that lacks it */
    /* Not NULL if it stands for all unnamed code of a rebuilt module, whose offsets have moved. */
    char *group_name;
};

struct matching {
    struct matched_function *items;
    size_t count;
    size_t capacity;
    uint32_t *ids[SIDE_COUNT]; /* by function.id */
};

void matching_init(struct matching *matching, struct profile *const profiles[SIDE_COUNT]);
void matching_deinit(struct matching *matching);

/* The index in `items` of the function of any node of that side's profile. */
static inline uint32_t matching_id(const struct matching *matching, enum side side,
                                   const struct function *function)
{
    return matching->ids[side][function->id];
}

/*
 * A module's name without what varies between builds: "" for the program, "libz" for "libz.so.1".
 * Free it.
 */
char *matching_module_key(const struct module *module);

#endif
