/*
 * Stands in for _dl_find_object on glibc 2.28 to 2.34, by reading the loader's lists of link maps.
 * The first call must be at the library's start. Later ones may be anywhere, with 4 KB of stack.
 */
#ifndef PROFINJ_SYS_LINK_MAPS_H
#define PROFINJ_SYS_LINK_MAPS_H

#include <link.h>

#include "preload/sys/memory_reader.h"

/* The module that holds an address, in any namespace, and its range. NULL if there is none. */
const struct link_map *link_maps_find(uintptr_t address, struct address_range *range);

/* The address of a module's first segment of a type, or 0. */
uintptr_t link_maps_segment(struct memory_reader *reader, const struct link_map *map,
                            uint32_t type);

/* In a forked child: abandons an update that another thread had begun. */
void link_maps_after_fork(void);

#endif
