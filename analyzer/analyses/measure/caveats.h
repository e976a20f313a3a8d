/* What limits the accuracy of a run's counted totals, which `stat` and `regions` show. */
#ifndef PROFINJ_ANALYSES_MEASURE_CAVEATS_H
#define PROFINJ_ANALYSES_MEASURE_CAVEATS_H

#include "analyzer/profile/profile.h"

/* Drops the warnings about samples, stacks and names, which do not affect the totals. */
void warnings_keep_for_totals(struct profile *profile);

/* False if a process defines its own malloc, which the library's hooks then never see. */
bool allocations_are_counted(const struct profile *profile);

#endif
