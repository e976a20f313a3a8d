/*
 * What a reader remembers of a dump between windows that move forward, so that it need not read
 * the earlier part again. Private to the reader.
 *
 * A ring has tables of what is in force. For a plain dump the checkpoint takes their place: it has
 * the stacks, modules, threads and live blocks as of the cut. Of mappings it has only those of
 * files, which lead to a jitdump.
 */
#ifndef PROFINJ_DUMP_CHECKPOINT_H
#define PROFINJ_DUMP_CHECKPOINT_H

#include "analyzer/dump/chunk_index.h"
#include "analyzer/dump/ring.h"

/* The checkpoint's index of the file. It forgets everything if `cut` is earlier than the last. */
struct chunk_index *checkpoint_index(struct dump_checkpoint *checkpoint, uint64_t cut);

/* For a plain dump whose index is up to date: takes in the new records from before the cut. */
void checkpoint_advance(struct dump_checkpoint *checkpoint, struct dump_source source);

/* Adds the records that are in force at the cut. */
void checkpoint_restate(const struct dump_checkpoint *checkpoint, struct ring_copy *copy);

/* Adds the frames from before the cut that the copy's finished chunks need. */
void checkpoint_add_frames(struct dump_checkpoint *checkpoint, struct ring_copy *copy);

#endif
