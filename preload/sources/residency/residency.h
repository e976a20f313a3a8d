/*
 * Measures how much of large blocks and anonymous mappings is resident: when they are created, when
 * they are released, and at each RSS snapshot between. A range that is measured is "watched".
 *
 * The hooks call these functions while the thread is in the profiler: after writing the record that
 * creates a range, or before writing the one that releases it.
 */
#ifndef PROFINJ_SOURCES_RESIDENCY_RESIDENCY_H
#define PROFINJ_SOURCES_RESIDENCY_RESIDENCY_H

#include "preload/sources/residency/areas.h"
#include "preload/sources/residency/watches.h"
#include "preload/thread/thread.h"

/* The slow paths of the two functions below. */
void residency_watch_block(struct thread *thread, uintptr_t block, size_t size, uint32_t stack);
void residency_release_block(struct thread *thread, uintptr_t block);

static ALWAYS_INLINE void residency_allocated(struct thread *thread, const void *block, size_t size,
                                              uint32_t stack)
{
    areas_note_block((uintptr_t)block);
    if (UNLIKELY(size >= DUMP_MIN_WATCHED_BLOCK))
        residency_watch_block(thread, (uintptr_t)block, size, stack);
}

static ALWAYS_INLINE void residency_freeing(struct thread *thread, const void *block)
{
    if (watch_may_start_at((uintptr_t)block))
        residency_release_block(thread, (uintptr_t)block);
}

/* Beside the dump_map_flag bits, and in no record. */
enum residency_flag {
    RESIDENCY_BLANK = 1 << 30, /* a new mapping that the kernel was not asked to populate */
};

/* `flags` are dump_map_flag and residency_flag bits. */
void residency_mapped(struct thread *thread, uintptr_t address, size_t length, uint32_t flags,
                      uint32_t stack);

/* Call before the system call that unmaps, moves or replaces the range. */
void residency_unmapping(struct thread *thread, uintptr_t address, size_t length);

#endif
