/*
 * Under PROFINJ_KEEP, keeps the records of live sampled blocks, and snapshots of the live bytes by
 * stack over the whole life of the process. May be used wherever a writer may.
 */
#ifndef PROFINJ_DUMP_KEPT_HEAP_H
#define PROFINJ_DUMP_KEPT_HEAP_H

#include "preload/dump/writer.h"

/* At the start of a process image, also a forked one. False without memory. */
bool kept_heap_start(void);

/* After the block's own record. `period` is the one that it was sampled with, or 0 if certain. */
void kept_heap_add(struct writer *writer, uintptr_t block, size_t size, uint32_t stack,
                   uint64_t period);

/* Before the record of its free. */
void kept_heap_remove(struct writer *writer, uintptr_t block);

/* The process's resident size, which the next snapshot carries. */
void kept_heap_note_resident(struct writer *writer, uint64_t bytes);

#endif
