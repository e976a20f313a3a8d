/* Records every mapping that the program makes. May be called from any hook, at any time. */
#ifndef PROFINJ_SOURCES_HEAP_MAPPINGS_H
#define PROFINJ_SOURCES_HEAP_MAPPINGS_H

#include <stddef.h>

#include "preload/arch/arch.h"

/* After the real call. `flags` are as for residency_mapped(); `fd` counts with DUMP_MAP_FILE. */
void mappings_mapped(void *address, size_t length, uint32_t flags, int fd,
                     const struct caller *caller);

/* After the real call. */
void mappings_remapped(void *old_address, size_t old_length, void *address, size_t length,
                       uint32_t flags, const struct caller *caller);

/* Before the real call, after which another thread may get the addresses at once. */
void mappings_unmapping(void *address, size_t length);

/* Before a call that moves the range or maps over it, even if that call then fails. */
void mappings_replacing(void *address, size_t length);

#endif
