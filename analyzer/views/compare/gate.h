/* The verdict of `diff --fail-above`, and the warnings on how far a comparison can be trusted. */
#ifndef PROFINJ_VIEWS_COMPARE_GATE_H
#define PROFINJ_VIEWS_COMPARE_GATE_H

#include "analyzer/views/compare/comparison.h"

enum gate_verdict {
    GATE_PASSED,
    GATE_FAILED,
    GATE_REFUSED, /* a side is too incomplete to judge */
};

/* Adds a warning for a refusal, and for a verdict that chance may explain. */
enum gate_verdict gate_judge(const struct comparison *comparison, double limit_percent,
                             struct warnings *warnings);

/* Warns if times are compared without repetitions, and the machine was busy. */
void gate_warn_if_busy(const struct comparison *comparison, struct warnings *warnings);

#endif
