/*
 * A level is the live heap, in samples. A level of n has variance n. Its blocks are all replaced
 * after n frees, which is called a turnover.
 */
#include "analyzer/analyses/memory/peak_noise.h"

#include <math.h>

enum {
    /* An interval is flat if it spans enough turnovers, and each part straddles its mean. */
    PARTS = 4,
    MIN_TURNOVERS = 6,
};

static const double max_deviation = 1.3; /* relative to the deviation from sampling alone */
static const double near_deviations = 3;
static const double confidence = 1.96;

struct series {
    double sums[PEAK_NOISE_LEVELS + 1]; /* prefix sums of the levels */
    double squares[PEAK_NOISE_LEVELS + 1];
    size_t count;
    size_t peak_at;
    double peak;
    double turnover; /* in entries */
    double epsilon;  /* levels this close count as equal */
};

void peak_noise_note_free(struct peak_noise *noise)
{
    if (noise->frees++ % (UINT64_C(1) << noise->shift))
        return;
    if (noise->count == PEAK_NOISE_LEVELS) {
        noise->count /= 2;
        noise->shift++;
        for (size_t i = 0; i < noise->count; i++)
            noise->levels[i] = noise->levels[2 * i];
    }
    noise->levels[noise->count++] = (float)noise->bytes;
}

static double mean_of(const double *sums, size_t first, size_t end)
{
    return (sums[end] - sums[first]) / (double)(end - first);
}

/* False at either end of a slope, and on either side of a step. */
static bool straddles_mean(const struct series *series, size_t first, size_t end, double mean,
                           double deviation)
{
    bool has_low = false, has_high = false;
    for (size_t i = first; i < end && !(has_low && has_high); i++) {
        double offset = mean_of(series->sums, i, i + 1) - mean;
        has_low |= offset < series->epsilon;
        has_high |= offset > -series->epsilon;
    }
    return has_low && has_high &&
           fabs(mean_of(series->sums, first, end) - mean) <= deviation + series->epsilon;
}

/* Whether sampling noise alone explains the levels in an interval, and the peak. */
static bool is_flat(const struct series *series, size_t first, size_t end)
{
    size_t length = end - first;
    double turnovers = (double)length / series->turnover;
    if (length < PARTS || turnovers < MIN_TURNOVERS)
        return false;
    double mean = mean_of(series->sums, first, end);
    double deviation = sqrt(fmax(mean_of(series->squares, first, end) - mean * mean, 0));
    /* The last two terms are the skew of small counts. */
    double reach = (sqrt(2 * log(turnovers)) + 1) * deviation + 1 + log(turnovers) / 4;
    bool holds = deviation <= max_deviation * sqrt(mean) && series->peak - mean <= reach;
    for (size_t part = 0; holds && part < PARTS; part++)
        holds = straddles_mean(series, first + length * part / PARTS,
                               first + length * (part + 1) / PARTS, mean, deviation);
    return holds;
}

/* The mean of the longest flat interval around the peak, or the peak if there is none. */
static double level_at_peak(const struct series *series)
{
    size_t at = series->peak_at, longest = 0;
    double level = series->peak;
    for (size_t before = 1; before <= PEAK_NOISE_LEVELS; before *= 2) {
        for (size_t after = 1; after <= PEAK_NOISE_LEVELS; after *= 2) {
            size_t first = before < at ? at - before : 0;
            size_t end = at + after < series->count ? at + after : series->count;
            if (end - first <= longest || !is_flat(series, first, end))
                continue;
            longest = end - first;
            /* The peak counts as one more level, so that the result is never 0. */
            level =
                (series->sums[end] - series->sums[first] + series->peak) / (double)(longest + 1);
        }
    }
    return level;
}

struct peak_correction peak_noise_correction(const struct peak_noise *noise)
{
    double period = noise->period_at_peak;
    if (noise->bytes_at_peak <= 0 || noise->count == 0)
        return (struct peak_correction){0, 1};
    struct series series = {.count = noise->count,
                            .peak_at = noise->frees_at_peak >> noise->shift,
                            .peak = noise->bytes_at_peak / period};
    /* Sites with a shorter period than the peak's move the level in steps far below 1. */
    series.epsilon = noise->has_several_periods ? 0.25 : 0.01;
    series.turnover = ldexp(series.peak, -(int)noise->shift);
    double near = 0;
    for (size_t i = 0; i < noise->count; i++) {
        double level = noise->levels[i] / period;
        series.sums[i + 1] = series.sums[i] + level;
        series.squares[i + 1] = series.squares[i] + level * level;
        near += level >= series.peak - near_deviations * sqrt(series.peak);
    }
    /* The highest of N draws lies within the square root of 1.96^2 + 2 ln N deviations. */
    double draws = fmax(near / series.turnover, 1);
    return (struct peak_correction){(series.peak - level_at_peak(&series)) * period,
                                    1 + 2 * log(draws) / (confidence * confidence)};
}
