#include "analyzer/views/findings/imbalance_text.h"

#include <math.h>

#include "analyzer/base/units.h"

static int32_t slowest_rank(const struct profile *profile, const struct imbalance_finding *split)
{
    return profile->processes[split->slowest->process].dump->header.rank;
}

static double mean_ns(const struct imbalance_finding *split)
{
    return split->total.value / (double)split->members;
}

void imbalance_describe(FILE *out, const struct profile *profile, const struct finding *finding)
{
    const struct imbalance_finding *split = &finding->imbalance;
    if (finding->kind == FINDING_SERIAL_PHASE) {
        fprintf(out,
                "One of %zu threads runs serial code for %s, outside any OpenMP region, while the "
                "others are idle. Most of that is on this line. Sharing it evenly would save %s.",
                split->members, readable_ns(split->max.value).text,
                readable_ns(split->saving_ns).text);
        return;
    }
    if (split->is_over_ranks)
        fprintf(out, "Rank %d is the slowest of %zu ranks, mostly because of this line.",
                slowest_rank(profile, split), split->members);
    else
        fprintf(out, "Thread %u%s is the slowest of %zu threads in this region.",
                split->slowest->facts->tid, split->slowest->is_main ? " (main)" : "",
                split->members);
    fprintf(out,
            " It does %.0f%% of the work: %s, against a mean of %s and a minimum of %s. An even "
            "split would save %s.",
            100 * split->max.value / split->total.value, readable_ns(split->max.value).text,
            readable_ns(mean_ns(split)).text, readable_ns(split->min_ns).text,
            readable_ns(split->saving_ns).text);
    if (weight_is_biased(split->total))
        fputs(" The samples may be biased, so the split is rough.", out);
}

const char *imbalance_advice(const struct finding *finding)
{
    if (finding->kind == FINDING_SERIAL_PHASE)
        return "Make this part parallel or faster; more threads or another schedule will not help.";
    if (finding->imbalance.is_over_ranks)
        return "Divide the data so that each rank gets the same amount of work.";
    return finding->imbalance.is_dynamic
               ? "Use smaller chunks, split the longest iterations or tasks, or start them first."
               : "Use schedule(dynamic), or schedule(static, 1) if the cost changes steadily along "
                 "the loop.";
}

void imbalance_write_json(const struct profile *profile, const struct imbalance_finding *split,
                          struct json *json)
{
    int32_t rank = slowest_rank(profile, split);
    json_number(json, split->is_over_ranks ? "ranks" : "threads", (double)split->members);
    json_number(json, "slowest_tid", split->slowest->facts->tid);
    json_number(json, "slowest_rank", rank >= 0 ? (double)rank : NAN);
    json_number(json, "max_ns", round(split->max.value));
    json_number(json, "mean_ns", round(mean_ns(split)));
    json_number(json, "min_ns", round(split->min_ns));
    json_number(json, "saving_ns", round(split->saving_ns));
}
