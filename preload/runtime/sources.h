/* The list of all sources. */
#ifndef PROFINJ_RUNTIME_SOURCES_H
#define PROFINJ_RUNTIME_SOURCES_H

#include "preload/thread/source.h"

extern HIDDEN const struct source_entry all_sources[];

#endif
