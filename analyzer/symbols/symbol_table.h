/* The function symbols of a module, from all its files, sorted by address. */
#ifndef PROFINJ_SYMBOLS_SYMBOL_TABLE_H
#define PROFINJ_SYMBOLS_SYMBOL_TABLE_H

#include "analyzer/symbols/elf_file.h"
#include "analyzer/symbols/symbols.h"

struct symbol {
    const char *name; /* as stored: mangled, perhaps with a version or a ".cold" */
    const char *unit; /* for a local symbol, the name of its source file; else NULL */
    uint32_t unit_number;
    uint64_t start;
    uint64_t size;
    uint8_t type;
    bool is_local;
    bool is_old_version;
    bool is_weak;
    /* The symbols that share an address form a list. The most public is its head. */
    const struct symbol *next_at_address;
};

/* Starts as all zero. The files must outlive it. */
struct symbol_table {
    struct symbol *symbols;
    size_t count;
    size_t capacity;
    struct range_index index;
    struct alias *aliases;
    struct name_index *by_name; /* filled when first needed, so lookups by name need one thread */
    bool is_complete;           /* it has more than the exported names */
};

/* Adds the symbols of the section `name`, ".symtab" or ".dynsym". */
void symbol_table_add(struct symbol_table *table, struct elf_file *file, const char *name);
/* Names the function to which an exported one only jumps, as those of the vDSO do. */
void symbol_table_follow_jumps(struct symbol_table *table, const struct arch *arch,
                               const struct elf_file *file);
void symbol_table_sort(struct symbol_table *table);
void symbol_table_deinit(struct symbol_table *table);

/* The most public symbol whose size covers `address`, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

/*
 * For an address that no symbol covers: narrows `range`, which holds it, to the gap between the
 * symbols around it. Returns the symbol of no size at the gap's start, if there is one.
 */
const struct symbol *symbol_table_narrow(const struct symbol_table *table, uint64_t address,
                                         struct address_range *range);

/* The symbol of this name in that unit, or else a global one; NULL if there is none. */
const struct symbol *symbol_table_named(const struct symbol_table *table, const char *name,
                                        uint32_t unit_number);

/* The symbol of this name; NULL if there is none, or if several functions have it. */
const struct symbol *symbol_table_unique(const struct symbol_table *table, const char *name);

/* A more public symbol for the same code as `name`, or NULL. */
const struct symbol *symbol_table_alias(const struct symbol_table *table, const char *name);

/* The symbol from which a ".cold" or ".isra" piece was split, or else `piece` itself. */
const struct symbol *symbol_table_whole(const struct symbol_table *table,
                                        const struct symbol *piece);

/* The ".cold" piece of a symbol, or the symbol of such a piece; NULL if there is none. */
const struct symbol *symbol_table_other_half(const struct symbol_table *table,
                                             const struct symbol *symbol);

#endif
