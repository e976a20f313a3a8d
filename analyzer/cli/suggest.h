/* Finds what a mistyped word was meant to be. */
#ifndef PROFINJ_CLI_SUGGEST_H
#define PROFINJ_CLI_SUGGEST_H

#include <stddef.h>

/* Start with `{.typed = word}`, then offer every candidate. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while none is close enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/* The edit distance, ignoring case; SIZE_MAX if it is too large for a typo. */
size_t suggestion_distance(const char *typed, const char *candidate);

#endif
