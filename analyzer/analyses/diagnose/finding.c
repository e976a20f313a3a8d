#include "analyzer/analyses/diagnose/finding.h"

#include <math.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/base/alloc.h"

struct finding *findings_add(struct findings *findings, enum finding_kind kind,
                             const struct frame *frame, double share)
{
    struct finding *finding = ARRAY_PUSH(findings->items, findings->count, findings->capacity);
    *finding = (struct finding){.kind = kind, .frame = frame, .share = fmin(share, 1)};
    return finding;
}

bool findings_have(const struct findings *findings, enum finding_kind kind,
                   const struct frame *frame)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].kind == kind &&
            (!frame || frame_same_line(findings->items[i].frame, frame)))
            return true;
    return false;
}

void findings_trim(struct findings *findings, double min_share)
{
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        if (finding->share >= min_share)
            findings->items[kept++] = *finding;
        else if (finding->kind == FINDING_INFERRED_WAIT)
            blocking_calls_deinit(&finding->inferred_wait.candidates);
    }
    findings->count = kept;
}

void findings_deinit(struct findings *findings)
{
    findings_trim(findings, INFINITY);
    free(findings->items);
}
