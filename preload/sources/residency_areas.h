/*
 * Resident memory that passes no hook: glibc's heaps, the stacks and the program's data. The
 * inline function may be called anywhere, and the others on a work stack.
 */
#ifndef PROFINJ_SOURCES_RESIDENCY_AREAS_H
#define PROFINJ_SOURCES_RESIDENCY_AREAS_H

#include <stdatomic.h>

#include "preload/core/compiler.h"
#include "preload/core/memory.h"

enum {
    /* glibc makes its threads' heaps in aligned zones of 64 MB. */
    ZONE_SHIFT = 26,
    ZONE_SLOTS = 512,
};

/* The numbers of the zones in which blocks were seen, each in the slot of its low bits. */
extern HIDDEN _Atomic uint32_t areas_zones[ZONE_SLOTS];

static ALWAYS_INLINE void areas_note_block(uintptr_t block)
{
    uint32_t zone = block >> ZONE_SHIFT;
    /* Relaxed: a number is only a hint, which is checked before use. */
    if (UNLIKELY(atomic_load_explicit(&areas_zones[zone % ZONE_SLOTS], memory_order_relaxed) !=
                 zone))
        atomic_store_explicit(&areas_zones[zone % ZONE_SLOTS], zone, memory_order_relaxed);
}

/* Where glibc's heaps were at one moment. */
struct glibc_heaps {
    struct address_range main;
    uint32_t zones[ZONE_SLOTS]; /* as areas_zones, but only those that hold a heap */
    uint64_t resident;
};

/* At the start of a process image. */
void areas_start(void);

void areas_find_heaps(struct glibc_heaps *heaps);
bool areas_heaps_hold(const struct glibc_heaps *heaps, uintptr_t address);

/* Resident bytes. */
uint64_t areas_resident_in_stacks(void);
uint64_t areas_resident_in_program_data(void);

#endif
