/* The counts of PROFINJ_CALLS. */
#ifndef PROFINJ_ANALYSES_MEASURE_CALLS_H
#define PROFINJ_ANALYSES_MEASURE_CALLS_H

#include "analyzer/profile/observer.h"

/* Always runs. It fills in profile.calls, and warns of what was not counted and what it cost. */
extern const struct observer calls_observer;

#endif
