/*
 * PROFINJ_KEEP: which records outlive the ring, and until when. A source writes its records as
 * always. Events expire, and definitions are kept for the life of the process, unless the table in
 * keep.c has a row for their kind. All but keep_start() may be called wherever a writer may.
 */
#ifndef PROFINJ_DUMP_KEEP_H
#define PROFINJ_DUMP_KEEP_H

#include "preload/dump/writer.h"

/* At the start of a process image, also a forked one, after ring_start(). False without memory. */
bool keep_start(void);

/* writer_put() under PROFINJ_KEEP. */
bool keep_put(struct writer *writer, enum dump_kind kind, const void *fields);

/* Whether a definition has found no room to stay, so that it will expire like an event. */
bool keep_has_overflowed(void);

/* See cells_give_scratch(). */
void keep_give_scratch(void);

#endif
