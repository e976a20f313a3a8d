/* Memory that is held without need: the `growth` and `untouched` findings. */
#include <math.h>

#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/analyses/diagnose/sites.h"

enum {
    MIN_GROWTH_BLOCKS = 6,
    MIN_GROWTH_NS = 200000000,
    MIN_UNTOUCHED_BYTES = 16 << 20,
};

/* Above a half, because a vector that has just doubled is half empty by design. */
#define MIN_UNTOUCHED_PART 0.6
/* As fractions of the run. The time before and after is allowed for set-up and tear-down. */
#define LATEST_START 0.4
#define GROWS_UNTIL 0.8
/* While a block doubles, both copies are live. Freeing the old one drops a third of the bytes. */
#define MIN_KEPT_PART 0.6

/* The base of a share of memory: the peak heap plus the anonymous mappings. */
static double memory_held(const struct profile *profile)
{
    size_t count;
    const struct site_line *sites = sites_list(profile, &count);
    double bytes = profile->series[METRIC_PEAK].total.value;
    for (size_t i = 0; i < count; i++)
        bytes += sites[i].is_heap || sites[i].is_file ? 0 : sites[i].peak_bytes;
    return fmax(bytes, 1);
}

/* A process that ran on after recording stopped may have touched all of its memory. */
static bool has_stopped_recording(const struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].is_selected &&
            profile->processes[i].dump->header.stop != DUMP_STOP_NONE)
            return true;
    return false;
}

void detect_untouched(const struct profile *profile, const struct line_costs *costs,
                      struct findings *findings)
{
    if (has_stopped_recording(profile))
        return;
    double held = memory_held(profile);
    for (size_t i = 0; i < costs->count; i++) {
        const struct line_cost *line = &costs->lines[i];
        const struct site_line *site = line->untouched ? sites_find(profile, line->frame) : NULL;
        if (!site || site->is_file || site->is_by_library)
            continue;
        /* Each realloc counts the block's bytes again, so use the peak in place of the sum. */
        double asked =
            site->total.resized > site->total.count / 2 ? site->peak_bytes : site->total.bytes;
        double part = fmin(line->untouched / asked, 1);
        double unused = part * site->peak_bytes;
        if (part < MIN_UNTOUCHED_PART || unused < MIN_UNTOUCHED_BYTES || unused < MIN_SHARE * held)
            continue;

        findings_add(findings, FINDING_UNTOUCHED, site->frame, unused / held)->untouched =
            (struct untouched_finding){site->peak_bytes, site->peak_bytes - unused};
    }
}

/* Fills `live` for each time step. Returns the highest value, or 0 if there was a large drop. */
static double rise(const struct site_line *site, double live[SITE_STEPS])
{
    double highest = 0;
    for (size_t i = 0; i < SITE_STEPS; i++) {
        live[i] = (i ? live[i - 1] : 0) + site->changes[i];
        highest = fmax(highest, live[i]);
        if ((double)(i + 1) / SITE_STEPS <= GROWS_UNTIL && live[i] < MIN_KEPT_PART * highest)
            return 0;
    }
    return highest;
}

static bool is_one_block(const struct site_line *site, double highest)
{
    return 2 * (double)site->total.largest > highest;
}

static bool grows_throughout(const struct site_line *site, const double live[SITE_STEPS],
                             double highest)
{
    size_t first = 0;
    while (first < SITE_STEPS && live[first] <= 0)
        first++;
    if ((double)first >= LATEST_START * SITE_STEPS)
        return false;
    double at_quarter = live[first + (SITE_STEPS - first) / 4 - 1];
    double at_half = live[first + (SITE_STEPS - first) / 2 - 1];
    /* A rise at the start and another at the end is two steps. A vector doubles in between too. */
    double at_three_quarters = live[first + (SITE_STEPS - first) * 3 / 4 - 1];
    if (at_quarter > 0.6 * highest || at_half < 0.15 * highest || at_three_quarters <= at_quarter)
        return false;
    if (site->last_peak >= GROWS_UNTIL && at_half <= 0.85 * highest)
        return true;
    /* A single doubling block may last have grown at half time, and still be filling up. */
    return is_one_block(site, highest) && site->last_peak >= GROWS_UNTIL / 2 &&
           site->last_fault >= GROWS_UNTIL;
}

void detect_growth(const struct profile *profile, struct findings *findings)
{
    double held = memory_held(profile);
    size_t count;
    const struct site_line *sites = sites_list(profile, &count);
    for (size_t i = 0; i < count; i++) {
        const struct site_line *site = &sites[i];
        double live[SITE_STEPS] = {0};
        double highest = rise(site, live);
        double ns = site->step_ns * SITE_STEPS;
        if (highest < fmax(MIN_GROWTH_BYTES, MIN_SHARE * held) || ns < MIN_GROWTH_NS ||
            site->total.recorded < MIN_GROWTH_BLOCKS || site->is_file ||
            !grows_throughout(site, live, highest))
            continue;

        findings_add(findings, FINDING_GROWTH, site->frame, highest / held)->growth =
            (struct growth_finding){highest / ns * 1e9, highest,
                                    (double)site->total.recorded * highest / site->total.bytes,
                                    site->is_exact || is_one_block(site, highest)};
    }
}
