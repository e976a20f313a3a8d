#include "analyzer/analyses/measure/caveats.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

void warnings_keep_for_totals(struct profile *profile)
{
    static const char *const codes[] = {
        "damaged-dump", "other-directory", "no-exit",          "still-running", "stopped",
        "two-builds",   "unreadable-dump", "unseen-allocator", "region-",       NULL};
    struct warnings *warnings = &profile->warnings;
    size_t kept = 0;
    for (size_t i = 0; i < warnings->count; i++) {
        const char *code = warnings->items[i].code;
        /* If a process matched the filters, "no-match" is only about the samples. */
        if (starts_with_any(code, codes) ||
            (strcmp(code, "no-match") == 0 && profile->totals.process_count == 0))
            warnings->items[kept++] = warnings->items[i];
        else
            free(warnings->items[i].text);
    }
    warnings->count = kept;
}

bool allocations_are_counted(const struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].is_selected &&
            profile->processes[i].dump->header.flags & DUMP_ALLOCATOR_UNSEEN)
            return false;
    return true;
}
