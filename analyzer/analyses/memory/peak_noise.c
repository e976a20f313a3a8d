/* Levels here are in samples. A level of n samples has the variance n, and turns over in n frees.
 */
#include "analyzer/analyses/memory/peak_noise.h"

#include <math.h>
#include <stdbool.h>

enum {
    /* A stretch is level if all its parts lie about its mean, which takes some turnovers to tell.
     */
    PARTS = 4,
    LEAST_TURNOVERS = 6,
};

static const double no_offset = 0.01;
static const double most_deviation = 1.3; /* over that of the sampling alone */
static const double near_deviations = 3;
static const double confidence = 1.96;

struct series {
    double sums[PEAK_NOISE_LEVELS + 1]; /* of the levels before each */
    double squares[PEAK_NOISE_LEVELS + 1];
    size_t count;
    size_t peak_at;
    double peak;
    double turnover; /* in entries */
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

/* Whether a part lies about the mean, as none does at the ends of a slope or beside a step. */
static bool is_about(const struct series *series, size_t first, size_t end, double mean,
                     double deviation)
{
    bool has_low = false, has_high = false;
    for (size_t i = first; i < end && !(has_low && has_high); i++) {
        double offset = mean_of(series->sums, i, i + 1) - mean;
        has_low |= offset < no_offset;
        has_high |= offset > -no_offset;
    }
    return has_low && has_high &&
           fabs(mean_of(series->sums, first, end) - mean) <= deviation + no_offset;
}

/* Whether sampling alone explains a stretch, and the peak in it. */
static bool is_level(const struct series *series, size_t first, size_t end)
{
    size_t length = end - first;
    double turnovers = (double)length / series->turnover;
    if (length < PARTS || turnovers < LEAST_TURNOVERS)
        return false;
    double mean = mean_of(series->sums, first, end);
    double deviation = sqrt(fmax(mean_of(series->squares, first, end) - mean * mean, 0));
    /* The last two terms are the skew of small counts. */
    double reach = (sqrt(2 * log(turnovers)) + 1) * deviation + 1 + log(turnovers) / 4;
    bool holds = deviation <= most_deviation * sqrt(mean) && series->peak - mean <= reach;
    for (size_t part = 0; holds && part < PARTS; part++)
        holds = is_about(series, first + length * part / PARTS, first + length * (part + 1) / PARTS,
                         mean, deviation);
    return holds;
}

/* The mean of the longest level stretch around the peak, or else the peak. */
static double level_at_peak(const struct series *series)
{
    size_t at = series->peak_at, longest = 0;
    double level = series->peak;
    for (size_t before = 1; before <= PEAK_NOISE_LEVELS; before *= 2) {
        for (size_t after = 1; after <= PEAK_NOISE_LEVELS; after *= 2) {
            size_t first = before < at ? at - before : 0;
            size_t end = at + after < series->count ? at + after : series->count;
            if (end - first <= longest || !is_level(series, first, end))
                continue;
            longest = end - first;
            /* With the peak as one more level, a heap that was seen is never taken for empty. */
            level =
                (series->sums[end] - series->sums[first] + series->peak) / (double)(longest + 1);
        }
    }
    return level;
}

struct peak_correction peak_noise_correction(const struct peak_noise *noise, double period)
{
    if (noise->bytes_at_peak <= 0 || noise->count == 0)
        return (struct peak_correction){0, 1};
    struct series series = {.count = noise->count,
                            .peak_at = noise->frees_at_peak >> noise->shift,
                            .peak = noise->bytes_at_peak / period};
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
