/*
 * The peak of a sampled heap is the maximum of a noisy estimate, so it is biased upward if sampled
 * blocks are allocated and freed all the time. This keeps a history of the live bytes, to estimate
 * that bias.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_PEAK_NOISE_H
#define PROFINJ_ANALYSES_MEMORY_PEAK_NOISE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PEAK_NOISE_LEVELS = 2048
};

/* Starts as all zero. All bytes are estimates, and cover only the randomly sampled blocks. */
struct peak_noise {
    double period; /* of the latest sample */
    double period_at_peak;
    bool has_several_periods;
    double bytes; /* that are live */
    double bytes_at_peak;
    uint64_t frees;
    uint64_t frees_at_peak;
    /* The live bytes after one free in every 2^shift. */
    float levels[PEAK_NOISE_LEVELS];
    size_t count;
    unsigned shift;
};

static inline void peak_noise_note_sample(struct peak_noise *noise, double period)
{
    noise->has_several_periods |= noise->period > 0 && period != noise->period;
    noise->period = period;
}

static inline void peak_noise_mark(struct peak_noise *noise)
{
    noise->period_at_peak = noise->period;
    noise->bytes_at_peak = noise->bytes;
    noise->frees_at_peak = noise->frees;
}

/* Call it after a free in the query's window has changed `bytes`. */
void peak_noise_note_free(struct peak_noise *noise);

struct peak_correction {
    double excess;          /* bytes to subtract from the peak; 0 unless the heap was flat there */
    double variance_factor; /* widens the error, since the peak is the maximum of many draws */
};

struct peak_correction peak_noise_correction(const struct peak_noise *noise);

#endif
