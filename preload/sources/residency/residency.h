/*
 * Watches which pages of large blocks and of anonymous mappings are resident: when they begin, when
 * they are released, and in surveys between. These functions are for the hooks, on an entered
 * thread. Each comes after the record that begins a range, or before the one that ends it.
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

/* `flags` are the record's dump_map_flag bits. */
void residency_mapped(struct thread *thread, uintptr_t address, size_t length, uint32_t flags,
                      uint32_t stack);

/* Comes before the system call that unmaps, moves or replaces the range. */
void residency_unmapping(struct thread *thread, uintptr_t address, size_t length);

#endif
