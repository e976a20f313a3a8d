#include "analyzer/measure/caveats.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

void caveats_keep_exact(struct warnings *warnings)
{
    static const char *const codes[] = {
        "damaged-dump",     "other-directory", "no-exit",    "no-match",
        "still-running",    "stopped",         "two-builds", "unreadable-dump",
        "unseen-allocator", "region-",         NULL};
    size_t kept = 0;
    for (size_t i = 0; i < warnings->count; i++) {
        if (starts_with_any(warnings->items[i].code, codes))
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
