#include <math.h>

#include "analyzer/base/alloc.h"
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

/* The 97.5% quantile of Student's t distribution. */
static double t_quantile(double degrees)
{
    static const double table[] = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
    size_t whole = (size_t)fmax(degrees + 1e-6, 1);
    return whole <= ARRAY_LENGTH(table) ? table[whole - 1] : 1.96 + 2.7 / degrees;
}

/* Of one repetition's figure. */
static double variance_of(const struct change *change, enum side side)
{
    double count = (double)change->repetitions[side], mean = change->sides[side].value;
    double deviations = change->squares[side] - count * mean * mean;
    /* Equal figures leave only rounding. */
    return deviations > 1e-14 * change->squares[side] ? deviations / (count - 1) : 0;
}

/* Welch's interval. A side with one run is taken to vary as the other does. */
static double error_from_spread(const struct change *change)
{
    double before = (double)change->repetitions[BEFORE], after = (double)change->repetitions[AFTER];
    if (before == 1 || after == 1)
        return t_quantile(before + after - 2) *
               sqrt(variance_of(change, before == 1 ? AFTER : BEFORE) * (1 / before + 1 / after));
    double a = variance_of(change, BEFORE) / before, b = variance_of(change, AFTER) / after;
    if (!(a + b > 0))
        return 0;
    double degrees = (a + b) * (a + b) / (a * a / (before - 1) + b * b / (after - 1));
    return t_quantile(degrees) * sqrt(a + b);
}

/*
 * The spread of repetitions includes the sampling error. Single runs are independent, so their
 * sampling variances add. One sample's weight on top is the correction for small counts, without
 * which 4 samples against none would pass for a change.
 */
double change_error(const struct change *change)
{
    struct weight both = change->sides[BEFORE];
    weight_add(&both, change->sides[AFTER]);
    bool has_spread = change->repetitions[BEFORE] > 1 || change->repetitions[AFTER] > 1;
    double error = has_spread ? error_from_spread(change) : weight_error(both);
    return error + (both.value > 0 ? both.variance / both.value : 0);
}

/* Values are whole numbers of their unit, so less than a half is only rounding. */
bool change_is_significant(const struct change *change)
{
    return fabs(change_amount(change)) > fmax(change_error(change), 0.5);
}
