/*
 * The tree of stacks under PROFINJ_KEEP. A frame stays in a table of the dump while new records may
 * name it. When the table is crowded, frames that nothing holds are retired: they move to the ring,
 * and expire there after the records that named them. May be used anywhere, while recording.
 */
#ifndef PROFINJ_DUMP_KEPT_FRAMES_H
#define PROFINJ_DUMP_KEPT_FRAMES_H

#include "preload/dump/writer.h"

/* At the start of a process image, also a forked one. False without memory. */
bool kept_frames_start(void);

/* The id of a new frame. 0 if the table is full or the parent has been retired. */
uint32_t kept_frames_add(struct writer *writer, uint32_t parent, uintptr_t address);

/* Keeps a stack in the table until it is released. False for stack 0, or one that is retired. */
bool kept_frames_hold(uint32_t stack);
void kept_frames_release(uint32_t stack);

/* The bytes in the live blocks of a stack that is held. */
_Atomic uint64_t *kept_frames_live_bytes(uint32_t stack);

/* Holds and returns the next stack with at least `least` live bytes, or 0. `*index` starts at 0. */
uint32_t kept_frames_hold_next(uint32_t *index, uint64_t least);

/* See cells_give_scratch(). */
void kept_frames_give_scratch(void);

#endif
