/*
 * Resident memory that no hook sees: glibc's heaps, the stacks and the program's bss. The inline
 * function may be called anywhere, and the others on a work stack.
 */
#ifndef PROFINJ_SOURCES_RESIDENCY_AREAS_H
#define PROFINJ_SOURCES_RESIDENCY_AREAS_H

#include <stdatomic.h>

#include "preload/common/compiler.h"
#include "preload/sys/memory.h"

enum {
    /* The heaps of glibc's non-main arenas are 64 MB, and aligned to that. */
    ARENA_HEAP_SHIFT = 26,
    ARENA_HEAP_SLOTS = 512,
    /* The bit in a chunk's size field, just before the block, that says it is in such a heap. */
    NON_MAIN_ARENA = 4,
};

/* The heaps in which blocks were seen, as address >> ARENA_HEAP_SHIFT. Direct-mapped. */
extern HIDDEN _Atomic uint32_t areas_arena_heaps[ARENA_HEAP_SLOTS];

extern HIDDEN bool areas_allocator_is_glibc;

/* For a block that was just allocated. Nothing is read outside its first page. */
static ALWAYS_INLINE void areas_note_block(uintptr_t block)
{
    if (block % MIN_PAGE_BYTES < sizeof(size_t) || !areas_allocator_is_glibc ||
        !(((const size_t *)block)[-1] & NON_MAIN_ARENA))
        return;
    uint32_t number = block >> ARENA_HEAP_SHIFT;
    _Atomic uint32_t *slot = &areas_arena_heaps[number % ARENA_HEAP_SLOTS];
    /* Relaxed: if one RSS snapshot misses a new heap, the next finds it. */
    if (UNLIKELY(atomic_load_explicit(slot, memory_order_relaxed) != number))
        atomic_store_explicit(slot, number, memory_order_relaxed);
}

/* Where glibc's heaps were at one moment. */
struct glibc_heaps {
    struct address_range main;
    uint64_t resident;
};

/* The heap source calls this at startup. A forked child inherits the result. */
void areas_start(bool allocator_is_glibc);

void areas_find_heaps(struct glibc_heaps *heaps);
bool areas_heaps_hold(const struct glibc_heaps *heaps, uintptr_t address);

/* Resident bytes. */
uint64_t areas_resident_in_stacks(void);
uint64_t areas_resident_in_program_data(void);

#endif
