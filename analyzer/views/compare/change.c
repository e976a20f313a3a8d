#include <math.h>

#include "analyzer/views/compare/comparison.h"

double change_amount(const struct change *change)
{
    return change->sides[AFTER].value - change->sides[BEFORE].value;
}

double change_ratio(const struct change *change)
{
    double amount = change_amount(change);
    return amount == 0 ? 0 : amount / change->sides[BEFORE].value;
}

/*
 * The runs are independent, so their variances add. One sample's weight on top is the correction
 * for small counts, without which 4 samples against none would pass for a change.
 */
double change_error(const struct change *change)
{
    struct weight both = change->sides[BEFORE];
    weight_add(&both, change->sides[AFTER]);
    return weight_error(both) + (both.value > 0 ? both.variance / both.value : 0);
}

/* Values are whole numbers of their unit, so less than a half is only rounding. */
bool change_is_significant(const struct change *change)
{
    return fabs(change_amount(change)) > fmax(change_error(change), 0.5);
}
