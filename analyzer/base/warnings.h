/* Reasons to distrust a profile, collected while it is read and shown with every report. */
#ifndef PROFINJ_BASE_WARNINGS_H
#define PROFINJ_BASE_WARNINGS_H

#include <stdbool.h>
#include <stddef.h>

struct warning {
    const char *code; /* a literal that scripts match: "few-samples" */
    char *text;       /* what happened and what to do; may hold any bytes of a name */
};

/* Starts as all zero. */
struct warnings {
    struct warning *items;
    size_t count;
    size_t capacity;
};

/* Adds a warning, unless the same one is there already. */
__attribute__((format(printf, 3, 4))) void warnings_add(struct warnings *warnings, const char *code,
                                                        const char *format, ...);

/* How many have this code. */
size_t warnings_count(const struct warnings *warnings, const char *code);

void warnings_deinit(struct warnings *warnings);

/* Whether one has just this text. */
bool warnings_contain(const struct warnings *warnings, const char *text);

#endif
