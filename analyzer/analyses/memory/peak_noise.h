/*
 * The peak of a sampled heap is the highest value of a noisy estimate. Where sampled blocks come
 * and go around it, chance makes it too high. This follows their level, to tell by how much.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_PEAK_NOISE_H
#define PROFINJ_ANALYSES_MEMORY_PEAK_NOISE_H

#include <stddef.h>
#include <stdint.h>

enum {
    PEAK_NOISE_LEVELS = 2048
};

/* Starts as all zero. Bytes here are estimates, of the blocks that were recorded by chance. */
struct peak_noise {
    double bytes; /* that are live */
    double bytes_at_peak;
    uint64_t frees;
    uint64_t frees_at_peak;
    /* The live bytes after one free in every 2^shift. */
    float levels[PEAK_NOISE_LEVELS];
    size_t count;
    unsigned shift;
};

static inline void peak_noise_mark(struct peak_noise *noise)
{
    noise->bytes_at_peak = noise->bytes;
    noise->frees_at_peak = noise->frees;
}

/* Call it after a free in the query's window has changed `bytes`. */
void peak_noise_note_free(struct peak_noise *noise);

struct peak_correction {
    double excess;          /* bytes to take from the peak; 0 unless the heap was level around it */
    double variance_factor; /* widens the error to what the highest of so many draws may be off */
};

/* `period` is the mean bytes between samples. */
struct peak_correction peak_noise_correction(const struct peak_noise *noise, double period);

#endif
