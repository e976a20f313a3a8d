/* The last step of a diagnosis: whose findings these are, and which the user can act on. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_RELEVANCE_H
#define PROFINJ_ANALYSES_DIAGNOSE_RELEVANCE_H

#include "analyzer/analyses/diagnose/finding.h"

/* Sets each finding's process. */
void findings_find_processes(const struct profile *profile, struct findings *findings);

/* Drops growth that is a program's work, and what only a change to installed code would mend. */
void findings_keep_actionable(const struct profile *profile, struct findings *findings);

/* Whether the line is in a library, a runtime or a program that a package manager installed. */
bool finding_is_in_installed_code(const struct finding *finding);

#endif
