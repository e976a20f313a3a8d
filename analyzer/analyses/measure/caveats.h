/* How far the exact figures of a run can be trusted. */
#ifndef PROFINJ_ANALYSES_MEASURE_CAVEATS_H
#define PROFINJ_ANALYSES_MEASURE_CAVEATS_H

#include "analyzer/profile/profile.h"

/* Drops those about samples, stacks and names, which a table of totals does not rest on. */
void caveats_keep_exact(struct profile *profile);

/* False if a process has a malloc of its own, ahead of the hooks. */
bool allocations_are_counted(const struct profile *profile);

#endif
