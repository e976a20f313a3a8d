/* The stubs through which a module calls into others. They have no symbols. */
#ifndef PROFINJ_SYMBOLS_PLT_H
#define PROFINJ_SYMBOLS_PLT_H

#include "analyzer/symbols/symbol_table.h"

/* The symbol that the stub at `address` leads to, and the stub's range; NULL if there is none. */
const char *plt_target(const struct arch *arch, const struct elf_file *file,
                       const struct symbol_table *table, uint64_t address,
                       struct address_range *range);

#endif
