/* Enough about a set of numbers to give a typical one. Starts as all zero. */
#ifndef PROFINJ_MEMORY_HISTOGRAM_H
#define PROFINJ_MEMORY_HISTOGRAM_H

#include <stdint.h>

struct histogram_bin {
    double count;
    double sum;
};

/* Four bins to each doubling. Only those from the least number to the greatest exist. */
struct histogram {
    struct histogram_bin *bins;
    uint16_t first;
    uint16_t count;
};

void histogram_deinit(struct histogram *histogram);
void histogram_add(struct histogram *histogram, uint64_t number, double count);
void histogram_merge(struct histogram *histogram, const struct histogram *other);

/* The mean of the bin that holds the median, so exact where all are equal. NAN if it is empty. */
double histogram_typical(const struct histogram *histogram);

#endif
