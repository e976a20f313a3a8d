/*
 * Resident memory that passes no hook: glibc's heaps, the stacks and the program's data. The
 * inline function may be called anywhere, and the others on a work stack.
 */
#ifndef PROFINJ_SOURCES_RESIDENCY_AREAS_H
#define PROFINJ_SOURCES_RESIDENCY_AREAS_H

#include <stdatomic.h>

#include "preload/common/compiler.h"
#include "preload/sys/memory.h"

enum {
    /* glibc makes its threads' heaps in aligned zones of 64 MB. */
    ZONE_SHIFT = 26,
    ZONE_SLOTS = 512,
    /* The bit of the word before a block that says it lies in one: NON_MAIN_ARENA. */
    ZONE_MARK = 4,
};

/* The numbers of the zones in which blocks were seen, each in the slot of its low bits. */
extern HIDDEN _Atomic uint32_t areas_zones[ZONE_SLOTS];

extern HIDDEN bool areas_allocator_is_glibc;

/* For a block that was just allocated. Nothing is read outside its first page. */
static ALWAYS_INLINE void areas_note_block(uintptr_t block)
{
    if (block % MIN_PAGE_BYTES < sizeof(size_t) || !areas_allocator_is_glibc ||
        !(((const size_t *)block)[-1] & ZONE_MARK))
        return;
    uint32_t zone = block >> ZONE_SHIFT;
    _Atomic uint32_t *slot = &areas_zones[zone % ZONE_SLOTS];
    /* Relaxed: a survey that misses a new zone finds it the next time. */
    if (UNLIKELY(atomic_load_explicit(slot, memory_order_relaxed) != zone))
        atomic_store_explicit(slot, zone, memory_order_relaxed);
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
