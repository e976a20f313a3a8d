/* A plot of values over time, as bars of text. */
#ifndef PROFINJ_VIEWS_RENDER_PLOT_H
#define PROFINJ_VIEWS_RENDER_PLOT_H

#include "analyzer/views/render/table.h"

/* The columns to the left of the bars. */
enum {
    PLOT_MARGIN = 13
};

struct plot {
    const double *values;
    size_t count;
    double top;
    enum column_type type; /* of the labels at the side */
    size_t width; /* at least `count`; bars are widened to fill as much of it as they can */
};

void plot_print(const struct plot *plot, FILE *out);

/* The times at the start, in the middle and at the end, on one line. */
void plot_print_axis(const struct plot *plot, uint64_t start_ns, uint64_t end_ns, FILE *out);

#endif
