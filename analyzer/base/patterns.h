/* Lists of shell patterns for names. */
#ifndef PROFINJ_BASE_PATTERNS_H
#define PROFINJ_BASE_PATTERNS_H

#include <fnmatch.h>
#include <stdbool.h>

/* `patterns` ends with NULL. */
static inline bool name_matches(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

#endif
