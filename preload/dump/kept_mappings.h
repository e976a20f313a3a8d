/* Under PROFINJ_KEEP, keeps the records of the program's live mappings. May be used anywhere. */
#ifndef PROFINJ_DUMP_KEPT_MAPPINGS_H
#define PROFINJ_DUMP_KEPT_MAPPINGS_H

#include "preload/dump/writer.h"

/* At the start of a process image, also a forked one. */
void kept_mappings_start(void);

/* Follows a DUMP_MAP, DUMP_UNMAP or DUMP_REMAP that the writer has just written. */
void kept_mappings_change(struct writer *writer, enum dump_kind kind, const void *fields);

/* The thread's next mapping may replace others, as with MAP_FIXED. */
void kept_mappings_expect_overlap(struct writer *writer);

#endif
