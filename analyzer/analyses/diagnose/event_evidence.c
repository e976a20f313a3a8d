/* What perf events add to a finding, where any were recorded. They never make or drop one. */
#include <math.h>
#include <string.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/analyses/measure/counters.h"
#include "analyzer/analyses/measure/live.h"
#include "analyzer/views/render/units.h"

static void add_sampled(const struct profile *profile, struct finding *finding)
{
    const struct profile_series *events = &profile->series[METRIC_EVENT];
    const char *name = dump_setting(profile_first_process(profile)->dump, "EVENT");
    if (!name || events->total.samples < MIN_SAMPLES)
        return;
    double here = 0;
    for (size_t i = 0; i < events->count; i++) {
        const struct frame *frame = blame_frame(profile, events->entries[i].stack);
        bool is_here = frame && frame->function == finding->frame->function;
        here += is_here ? events->entries[i].weight.value : 0;
    }
    finding_say(finding, " This function has %s of the samples of %s.",
                readable_share(here / events->total.value).text, name);
    finding_note_text(finding, "event", name);
    finding_note(finding, "event_share", here / events->total.value);
}

void add_event_evidence(const struct profile *profile, struct finding *finding)
{
    const struct counters *counters = profile_observer(profile, &counters_observer);
    add_sampled(profile, finding);
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->items[i];
        if (counter->count.running_ns &&
            (strstr(counter->name, "miss") || strstr(counter->name, "stall")))
            finding_say(finding, " The run had %s %s.",
                        readable_count(round(count_scaled(&counter->count))).text, counter->name);
    }
}
