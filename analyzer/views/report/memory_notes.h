/* What the reader should know about how the memory figures were measured. */
#ifndef PROFINJ_VIEWS_REPORT_MEMORY_NOTES_H
#define PROFINJ_VIEWS_REPORT_MEMORY_NOTES_H

#include "analyzer/profile/profile.h"

/* How faults and their owners were found. */
struct fault_method {
    const char *name; /* "perf", "counted", or "mixed" */
    char *text;       /* the same in whole sentences; free it */
};

struct fault_method fault_method(const struct profile *profile);

/* Adds the warnings `stale-untouched` and `inferred-owners` where they apply. */
void warn_about_memory(struct profile *profile);

#endif
