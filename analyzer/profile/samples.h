/* The observers of the records that carry their own weight: CPU samples, waits and faults. */
#ifndef PROFINJ_PROFILE_SAMPLES_H
#define PROFINJ_PROFILE_SAMPLES_H

#include "analyzer/profile/observer.h"

/* Fills in the figures of threads and processes. The loader runs it before any other observer. */
extern const struct observer accounting_observer;

extern const struct observer cpu_observer;
extern const struct observer wall_observer;
extern const struct observer faults_observer;

/* Stands for faults that the kernel counted while no tick fell in code that can take one. */
#define UNPLACED_LABEL "[unplaced]"

bool cpu_is_in_dump(const struct dump *dump);

/* Whether a DUMP_CPU, DUMP_WAIT or DUMP_FAULT record is a sample, and not just weight. */
static inline bool record_is_sample(const struct record *record)
{
    return !(record->context.flags & (DUMP_SAMPLE_REMAINDER | DUMP_SAMPLE_STARTUP));
}

/* The weight of a DUMP_CPU or DUMP_FAULT record. */
struct weight record_weight(const struct record *record);

#endif
