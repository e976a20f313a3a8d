#include "analyzer/views/annotate/listing.h"

#include "analyzer/base/alloc.h"
#include "analyzer/views/calls/trim.h"

void listing_init(struct listing *listing)
{
    costs_init(&listing->costs, listing->profile, listing->choice);
}

void listing_deinit(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->rows[i].instruction);
    for (size_t i = 0; i < listing->source_count; i++)
        source_file_deinit(&listing->sources[i]);
    free(listing->rows);
    free(listing->sources);
    costs_deinit(&listing->costs);
}

const struct source_file *listing_source(struct listing *listing, const char *file)
{
    for (size_t i = 0; i < listing->source_count; i++) {
        if (listing->sources[i].file == file)
            return &listing->sources[i];
    }
    struct source_file *source =
        ARRAY_PUSH(listing->sources, listing->source_count, listing->source_capacity);
    const struct module *module = listing->choice->function->module;
    source_file_init(source, listing->profile->symbols, module, file);
    source_file_warn(source, module, &listing->profile->warnings);
    return source;
}

static bool is_hot(const struct listing *listing, const struct cost *cost)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (cost->totals[metric].value > 0 && trim_keeps(&listing->trim, cost->totals[metric],
                                                         listing->profile->series[metric].total))
            return true;
    }
    return false;
}

static int compare_heat(const void *left, const void *right, void *metric)
{
    const struct place_cost *a = *(const struct place_cost *const *)left;
    const struct place_cost *b = *(const struct place_cost *const *)right;
    enum metric index = *(enum metric *)metric;
    double gap = b->cost.totals[index].value - a->cost.totals[index].value;
    return gap != 0 ? COMPARE(gap, 0) : COMPARE(a, b);
}

size_t listing_hot_places(const struct listing *listing, const struct place_costs *places,
                          const struct place_cost ***hot)
{
    *hot = xcalloc(places->count, sizeof(**hot));
    size_t count = 0;
    for (size_t i = 0; i < places->count; i++) {
        if (is_hot(listing, &places->items[i].cost))
            (*hot)[count++] = &places->items[i];
    }
    qsort_r(*hot, count, sizeof(**hot), compare_heat, &listing->profile->metric);
    return trim_count(&listing->trim, count);
}
