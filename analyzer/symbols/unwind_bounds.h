/* Function bounds from the unwind tables, which even a stripped binary keeps. */
#ifndef PROFINJ_SYMBOLS_UNWIND_BOUNDS_H
#define PROFINJ_SYMBOLS_UNWIND_BOUNDS_H

#include "analyzer/symbols/elf_file.h"
#include "analyzer/symbols/symbols.h"

/*
 * Returns whether an entry of the tables holds `address`, and gives its range. If none does, gives
 * the gap between the entries around it, within its section. With no section either, that is the
 * address alone.
 */
bool unwind_bounds_find(const struct elf_file *file, uint64_t address, struct address_range *range);

#endif
