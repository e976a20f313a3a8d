/*
 * Finds the loaded module that holds an address, without the loader's lock. May be used anywhere,
 * also while other threads load and unload. Before glibc 2.35 it needs 4 KB of stack.
 */
#ifndef PROFINJ_SYS_LOADER_H
#define PROFINJ_SYS_LOADER_H

#include <link.h>

#include "preload/sys/memory_reader.h"

/* Another thread may unload it at any time, so reads of what this points to must be checked. */
struct loaded_module {
    struct address_range range;
    const struct link_map *map;
    uintptr_t eh_frame_hdr; /* 0 if unknown; use loader_eh_frame_hdr() */
};

/* The link map of libprofinj.so itself, or NULL. */
const struct link_map *loader_own_map(void);

bool loader_find_module(uintptr_t address, struct loaded_module *module);

/* The address of the module's index of unwind tables, or 0. */
uintptr_t loader_eh_frame_hdr(struct memory_reader *reader, const struct loaded_module *module);

#endif
