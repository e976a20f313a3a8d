/* The `unrecorded-processes` warning: which programs ran without the library, and why. */
#include <string.h>
#include <sys/utsname.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/units.h"
#include "analyzer/views/report/run_warnings.h"

#define CODE "unrecorded-processes"

enum {
    MAX_NAMED = 3
};

static const char *const causes[] = {
    [ESCAPE_NOT_LOADED] = "the library did not start there, as in a static or setuid program, or "
                          "could not create its dump; `profinj record` on that program alone tells "
                          "which",
    [ESCAPE_LOST_LIBRARY] = "LD_PRELOAD was cleared or replaced for it; set PROFINJ_CHILDREN=force "
                            "to put the library back",
    [ESCAPE_LOST_RUN] = "PROFINJ_RUN was cleared or changed for it, so it began a run of its own; "
                        "if it was cleared, PROFINJ_CHILDREN=force puts it back",
    [ESCAPE_DESPITE_FORCE] = "LD_PRELOAD or PROFINJ_RUN was changed for it where "
                             "PROFINJ_CHILDREN=force cannot undo that; have its launcher keep them",
    [ESCAPE_CHILDREN_OFF] = "PROFINJ_CHILDREN is off; pass --ignore '[unrecorded]' to leave that "
                            "time out",
    [ESCAPE_RUN_FULL] = "the run had reached PROFINJ_MAX_RUN_SIZE; raise that",
};

static bool is_from_this_host(const struct profile_process *process)
{
    struct utsname system;
    return uname(&system) == 0 && strcmp(system.nodename, process->dump->header.host) == 0;
}

static char *cause_text(const struct profile_escape *escape, problem_finder *find_problem)
{
    if (escape->problem)
        return xstrdup(escape->problem);
    /* A static program stays unrecorded whatever else is mended, so that cause comes first. */
    bool may_look =
        escape->program && escape->cause != ESCAPE_CHILDREN_OFF && is_from_this_host(escape->by);
    char *problem = may_look ? find_problem(escape->program) : NULL;
    return problem ? problem : xstrdup(causes[escape->cause]);
}

static void warn(struct profile *profile, const struct profile_escape *escape,
                 problem_finder *find_problem)
{
    double share = (double)escape->cpu_ns / (double)usage_cpu_ns(&profile->totals.usage);
    AUTO_FREE char *name =
        escape->program ? xstrdup(escape->program) : xasprintf("a child of %s", escape->by->name);
    AUTO_FREE char *times =
        escape->count > 1 ? xasprintf(" (%zu processes)", escape->count) : xstrdup("");
    AUTO_FREE char *effect =
        escape->cpu_ns
            ? xasprintf("%s%s of the CPU time (%s) shows as [unrecorded]",
                        escape->has_unknown_time ? "some of its time is missing, and " : "",
                        readable_share(share).text, readable_ns((double)escape->cpu_ns).text)
            : xstrdup("its CPU time is missing from the totals");
    AUTO_FREE char *cause = cause_text(escape, find_problem);
    warnings_add(&profile->warnings, CODE, "%s%s was not recorded, so %s: %s", name, times, effect,
                 cause);
}

void warn_about_escapes(struct profile *profile, problem_finder *find_problem)
{
    if (!profile_has_notable_escapes(profile))
        return;
    size_t named = 0, others = 0;
    double other_ns = 0;
    for (size_t i = 0; i < profile->escape_count; i++) {
        const struct profile_escape *escape = &profile->escapes[i];
        if (!escape->cpu_ns && !escape->has_unknown_time)
            continue;
        if (named++ < MAX_NAMED) {
            warn(profile, escape, find_problem);
        } else {
            others += escape->count;
            other_ns += (double)escape->cpu_ns;
        }
    }
    if (others)
        warnings_add(&profile->warnings, CODE,
                     "%zu more process%s not recorded, with %s of CPU time", others,
                     others == 1 ? " was" : "es were", readable_ns(other_ns).text);
}
