#include "analyzer/analyses/measure/slowest_calls.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/rows.h"

enum {
    MIN_CAUSE_SAMPLES = 5,
    CANDIDATES = 20,
};
#define MIN_SHARE_DIFFERENCE 0.2

static double self_of(const struct rows *rows, const char *function)
{
    double ns = 0;
    for (size_t i = 0; i < rows->count; i++)
        ns += strcmp(rows->items[i].function->name, function) == 0 ? rows->items[i].self.value : 0;
    return ns;
}

struct slow_cause slow_cause_find(const struct profile *slow, const struct profile *all)
{
    struct rows slow_rows, all_rows;
    rows_init(slow, slow->metric, &(struct rows_options){.user_code = true}, &slow_rows);
    rows_init(all, slow->metric, &(struct rows_options){.user_code = true}, &all_rows);
    double other_ns = all_rows.total.value - slow_rows.total.value;
    struct slow_cause cause = {0};
    for (size_t i = 0; i < slow_rows.count && i < CANDIDATES; i++) {
        const struct row *row = &slow_rows.items[i];
        const char *name = row->function->name;
        double ns = self_of(&slow_rows, name), share = ns / slow_rows.total.value;
        double other = fmax(self_of(&all_rows, name) - ns, 0) / fmax(other_ns, 1);
        /* Three standard errors of the slow calls' share, were it the same as in the others. */
        double noise = 3 * sqrt(other * (1 - other) / fmax((double)slow_rows.total.samples, 1));
        if (row->self.samples < MIN_CAUSE_SAMPLES ||
            share - other <=
                fmax(fmax(MIN_SHARE_DIFFERENCE, noise), cause.share - cause.other_share))
            continue;
        free(cause.function);
        cause = (struct slow_cause){xstrdup(symbols_short_name(slow->symbols, row->function)),
                                    share, other};
    }
    rows_deinit(&slow_rows);
    rows_deinit(&all_rows);
    return cause;
}
