/* Memory that is allocated and freed repeatedly: the `refault` and `churn` findings. */
#include <math.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/analyses/diagnose/sites.h"

enum {
    LARGE_BLOCK = 16 << 10,
    /* From this size on, a block's share of a fault costs more than its malloc and free. */
    MEDIUM_BLOCK = 1 << 10,
    /* A refault needs this many times the site's largest block, on top of its peak. */
    MIN_REPEATS = 2,
    /* Churn needs the site to allocate this many times its peak. */
    MIN_CHURN_RATIO = 4,
    MIN_CHURN_CALLS = 1000,
};

#define MIN_ALLOCATOR_SHARE 0.15
/* The cost is often spread over several lines that do the same. */
#define MIN_LINE_SHARE 0.05

static bool mostly_resizes(const struct site_line *site)
{
    return site->total.resized > site->total.count / 2;
}

/* The allocation may be in a constructor or a helper, and the loop in its caller. */
static struct site_caller user_caller(const struct profile *profile, const struct site_line *site)
{
    const struct frame *caller = blame_frame(profile, profile->nodes[site->node].parent);
    return (struct site_caller){caller && !caller->is_system && caller->line ? caller : NULL,
                                site->has_other_callers};
}

static bool has_blocks_of(const struct site_line *site, double size)
{
    return site->total.bytes >= size * site->total.count;
}

static bool is_refaulted(const struct site_line *site, double faulted_bytes)
{
    /* Small blocks and those grown in place may keep their pages, so count their faults. */
    bool may_keep_pages = mostly_resizes(site) || !has_blocks_of(site, LARGE_BLOCK);
    double paged_in = may_keep_pages ? faulted_bytes : site->total.bytes;
    return has_blocks_of(site, MEDIUM_BLOCK) &&
           paged_in >= site->peak_bytes + MIN_REPEATS * (double)site->total.largest &&
           paged_in >= 1.5 * site->peak_bytes;
}

static const struct site_line *refaulted_site(const struct profile *profile,
                                              const struct line_cost *line)
{
    const struct site_line *site = sites_find(profile, line->frame);
    /* Each resident page took a fault once, though perhaps in a block that was gone at once. */
    double page_size = profile_page_size(profile);
    double repeated_bytes = (double)usage_faults(&profile->totals.usage) * page_size -
                            1.1 * (double)profile->totals.peak_resident;
    return site && line->faults &&
                   is_refaulted(site, fmin(line->faults * page_size, repeated_bytes))
               ? site
               : NULL;
}

static bool is_costly(const struct line_costs *costs, double faults)
{
    return faults / costs->faults * costs->paging.value >= MIN_LINE_SHARE * costs->cpu_ns;
}

/*
 * A function with many buffers spreads their cost over lines that are each too cheap. The first
 * of the costliest then stands for them all. Returns false if `line` is not that one.
 */
static bool add_sibling_lines(const struct profile *profile, const struct line_costs *costs,
                              const struct line_cost *line, struct refault_finding *refault)
{
    for (const struct line_cost *other = costs->lines; other < costs->lines + costs->count;
         other++) {
        if (other == line || other->frame->function != line->frame->function ||
            is_costly(costs, other->faults) || !refaulted_site(profile, other))
            continue;
        if (other->faults > line->faults || (other->faults == line->faults && other < line))
            return false;
        refault->sibling_lines++;
        refault->faults.value += other->faults;
        refault->faults.variance += other->fault_variance;
    }
    return true;
}

void detect_refault(const struct profile *profile, const struct line_costs *costs,
                    struct findings *findings)
{
    if (!is_enough_kernel_time(costs->paging) || costs->paging.value < MIN_SHARE * costs->cpu_ns)
        return;
    for (size_t i = 0; i < costs->count; i++) {
        const struct line_cost *line = &costs->lines[i];
        const struct site_line *site = refaulted_site(profile, line);
        if (!site)
            continue;
        struct refault_finding refault = {
            .is_heap = site->is_heap,
            .size_bytes = site->total.bytes / site->total.count,
            .has_one_size = has_blocks_of(site, 0.99 * (double)site->total.largest),
            .times = site_line_count(site, site->total.count),
            .faults = {.value = line->faults, .variance = line->fault_variance},
            .caller = user_caller(profile, site),
        };
        if (!is_costly(costs, line->faults) &&
            !(add_sibling_lines(profile, costs, line, &refault) &&
              is_costly(costs, refault.faults.value)))
            continue;
        refault.fault_share = refault.faults.value / costs->faults;
        refault.kernel_ns = refault.fault_share * costs->paging.value;
        findings_add(findings, FINDING_REFAULT, site->frame, refault.kernel_ns / costs->cpu_ns)
            ->refault = refault;
    }
}

static void add_churn(const struct profile *profile, const struct site_line *site, double ns,
                      double share, struct findings *findings)
{
    findings_add(findings, FINDING_CHURN, site->frame, share)->churn = (struct churn_finding){
        .is_mostly_realloc = mostly_resizes(site),
        .calls = site_line_count(site, site->total.count),
        .reallocs = site_line_count(site, site->total.resized),
        .size_bytes = site->total.bytes / site->total.count,
        .largest_bytes = (double)site->total.largest,
        .lifetime_ns = site->total.lifetime_ns / site->total.freed,
        .allocator_ns = ns,
        .caller = user_caller(profile, site),
    };
}

void detect_churn(const struct profile *profile, const struct line_costs *costs,
                  struct findings *findings)
{
    struct weight all = {0};
    double freeing_ns = 0; /* at lines that only free; split among sites by blocks freed */
    double freed = 0;
    for (size_t i = 0; i < costs->count; i++) {
        const struct site_line *site = sites_find(profile, costs->lines[i].frame);
        weight_add(&all, costs->lines[i].allocator);
        freeing_ns += site ? 0 : costs->lines[i].allocator.value;
        freed += site ? site->total.freed - site->total.resized : 0;
    }
    if (all.samples + costs->recording_samples < MIN_SAMPLES ||
        all.value < MIN_ALLOCATOR_SHARE * costs->cpu_ns)
        return;
    for (size_t i = 0; i < costs->count; i++) {
        const struct line_cost *line = &costs->lines[i];
        const struct site_line *site = sites_find(profile, line->frame);
        if (!site || !site->is_heap || site->total.count < MIN_CHURN_CALLS ||
            site->total.recorded < MIN_CHURN_RATIO ||
            site->total.bytes < MIN_CHURN_RATIO * site->peak_bytes)
            continue;
        double ns = line->allocator.value +
                    freeing_ns * fmax(0, site->total.freed - site->total.resized) / fmax(freed, 1);
        /* A refault on this line covers the kernel time, and all the cost of large blocks. */
        if (findings_have(findings, FINDING_REFAULT, site->frame))
            ns = has_blocks_of(site, LARGE_BLOCK) ? 0 : line->allocator_user_ns;
        if (ns >= MIN_LINE_SHARE * costs->cpu_ns)
            add_churn(profile, site, ns, ns / costs->cpu_ns, findings);
    }
}
