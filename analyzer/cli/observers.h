/* Joins the analyses to the loader: which observer gives each metric, and which always run. */
#ifndef PROFINJ_CLI_OBSERVERS_H
#define PROFINJ_CLI_OBSERVERS_H

#include "analyzer/profile/profile.h"

/* profile_load with the analyzer's observers. It also adds warnings, and calls symbols_keep. */
struct profile *load_profile(const struct query *query, char **error);

#endif
