/* Memory that is allocated and freed over and over: `refault` for large blocks, `churn` for many.
 */
#include <math.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/analyses/diagnose/sites.h"

enum {
    LARGE_BLOCK = 16 << 10,
    /* From this size on, a block's share of a fault costs more than its malloc and free. */
    MEDIUM_BLOCK = 1 << 10,
    /* Of its largest block, beyond what a site ever holds at once. */
    MIN_REPEATS = 2,
    /* A site churns when it allocates this many times the most that it ever holds. */
    CHURN_TURNOVER = 4,
    MIN_CHURN_CALLS = 1000,
};

#define MIN_ALLOCATOR_SHARE 0.15
/* The cost is often spread over several lines that do the same. */
#define MIN_LINE_SHARE 0.05

static bool mostly_resizes(const struct site *site)
{
    return site->resized > site->count / 2;
}

/* The line may be in a constructor or a helper, and the loop in its caller. */
static const struct frame *user_caller(const struct profile *profile, const struct site *site)
{
    const struct frame *caller = blame_frame(profile, profile->nodes[site->node].parent);
    return caller && !caller->is_system && caller->line ? caller : NULL;
}

static bool has_blocks_of(const struct site *site, double size)
{
    return site->bytes >= size * site->count;
}

static bool is_refaulted(const struct site *site, double faults)
{
    /* A block that grows in place keeps its pages, and a small one may, so only faults can tell. */
    bool may_keep_pages = mostly_resizes(site) || !has_blocks_of(site, LARGE_BLOCK);
    double paged_in = may_keep_pages ? faults * DUMP_PAGE : site->bytes;
    return has_blocks_of(site, MEDIUM_BLOCK) &&
           paged_in >= site->peak_bytes + MIN_REPEATS * (double)site->largest &&
           paged_in >= 1.5 * site->peak_bytes;
}

void detect_refault(const struct profile *profile, const struct line_costs *costs,
                    struct findings *findings)
{
    if (!is_enough_kernel_time(costs->paging) || costs->paging.value < MIN_SHARE * costs->cpu_ns)
        return;
    for (size_t i = 0; i < costs->count; i++) {
        const struct line_cost *line = &costs->lines[i];
        const struct site *site = sites_find(profile, line->frame);
        if (!site || !line->faults || !is_refaulted(site, line->faults))
            continue;
        double fault_share = line->faults / costs->faults;
        double kernel_ns = fault_share * costs->paging.value;
        if (kernel_ns < MIN_LINE_SHARE * costs->cpu_ns)
            continue;

        findings_add(findings, FINDING_REFAULT, site->frame, kernel_ns / costs->cpu_ns)->refault =
            (struct refault_finding){
                .is_heap = site->is_heap,
                .size_bytes = site->bytes / site->count,
                .times = {site->count, site->is_exact},
                .faults = line->faults,
                .fault_share = fault_share,
                .kernel_ns = kernel_ns,
                .caller = user_caller(profile, site),
            };
    }
}

static void add_churn(const struct profile *profile, const struct site *site, double ns,
                      double share, struct findings *findings)
{
    findings_add(findings, FINDING_CHURN, site->frame, share)->churn = (struct churn_finding){
        .is_mostly_realloc = mostly_resizes(site),
        .calls = {site->count, site->is_exact},
        .reallocs = {site->resized, site->is_exact},
        .size_bytes = site->bytes / site->count,
        .largest_bytes = (double)site->largest,
        .lifetime_ns = site->lifetime_ns / site->freed,
        .allocator_ns = ns,
        .caller = user_caller(profile, site),
    };
}

void detect_churn(const struct profile *profile, const struct line_costs *costs,
                  struct findings *findings)
{
    struct weight all = {0};
    double freeing_ns = 0; /* at lines that allocate nothing: shared out by the blocks freed */
    double freed = 0;
    for (size_t i = 0; i < costs->count; i++) {
        const struct site *site = sites_find(profile, costs->lines[i].frame);
        weight_add(&all, costs->lines[i].allocator);
        freeing_ns += site ? 0 : costs->lines[i].allocator.value;
        freed += site ? site->freed - site->resized : 0;
    }
    if (all.samples + costs->recording_samples < MIN_SAMPLES ||
        all.value < MIN_ALLOCATOR_SHARE * costs->cpu_ns)
        return;
    for (size_t i = 0; i < costs->count; i++) {
        const struct line_cost *line = &costs->lines[i];
        const struct site *site = sites_find(profile, line->frame);
        if (!site || !site->is_heap || site->count < MIN_CHURN_CALLS ||
            site->recorded < CHURN_TURNOVER || site->bytes < CHURN_TURNOVER * site->peak_bytes)
            continue;
        double ns = line->allocator.value +
                    freeing_ns * fmax(0, site->freed - site->resized) / fmax(freed, 1);
        /* A refault has the kernel's part, and explains all that large blocks cost. */
        if (findings_have(findings, FINDING_REFAULT, site->frame))
            ns = has_blocks_of(site, LARGE_BLOCK) ? 0 : line->allocator_user_ns;
        if (ns >= MIN_LINE_SHARE * costs->cpu_ns)
            add_churn(profile, site, ns, ns / costs->cpu_ns, findings);
    }
}
