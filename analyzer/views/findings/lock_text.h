/* Text about locks: their names, the finding `contention`, and the advice to record them. */
#ifndef PROFINJ_VIEWS_FINDINGS_LOCK_TEXT_H
#define PROFINJ_VIEWS_FINDINGS_LOCK_TEXT_H

#include "analyzer/analyses/diagnose/finding.h"
#include "analyzer/views/render/json.h"

/* "cache_mutex", "table+0x40", "allocated at a.c:14" or "taken at a.c:20". Free it. */
char *lock_name(const struct profile *profile, const struct lock *lock);

/* "evict (a.c:16)", or "[unknown]" for NULL. Free it. */
char *lock_place(const struct profile *profile, const struct frame *frame);

/* "sleeping" */
const char *holder_activity_name(const struct lock_holder *holder);

void contention_describe(FILE *out, const struct profile *profile,
                         const struct contention_finding *contention);
const char *contention_advice(const struct contention_finding *contention);
void contention_write_json(const struct profile *profile,
                           const struct contention_finding *contention, struct json *json);

/* Adds a sentence on PROFINJ_MODE=locks to any other finding that may be about a lock. */
void finding_suggest_locks(FILE *out, const struct profile *profile, const struct finding *finding);

/* Adds the warning `lock-waits` if a run without that mode spent much time in locks. */
void warn_about_locks(struct profile *profile);

#endif
