/*
 * The addresses that a debugging entry covers. libdw takes the bases of a split unit only from a
 * skeleton that it has paired with it itself, so range lists are decoded here.
 */
#ifndef PROFINJ_SYMBOLS_DIE_RANGES_H
#define PROFINJ_SYMBOLS_DIE_RANGES_H

#include "analyzer/symbols/dwarf_view.h"

/* What the range lists of one unit are relative to. */
struct range_context {
    unsigned version;
    unsigned offset_size;
    uint64_t base_address;
    struct cursor lists;     /* what an offset counts from */
    struct cursor offsets;   /* the unit's table of lists */
    struct cursor addresses; /* the unit's table of addresses */
};

struct range_context range_context_of(const struct debug_sections *sections, Dwarf_Die *unit);

/* The same for the split unit, in `sections`, that belongs to `skeleton`. */
struct range_context range_context_split(const struct range_context *context, Dwarf_Die *skeleton,
                                         const struct debug_sections *sections);

/* Reads an attribute that is an address. Returns false if the entry has none. */
bool die_address(const struct range_context *context, Dwarf_Die *die, unsigned attribute,
                 uint64_t *address);

/*
 * Adds the entry's ranges to `index`, with `value`. Those that do not start in `code` belong to
 * something that the linker discarded, and are left out. Returns whether any was added.
 */
bool die_ranges_add(const struct range_context *context, Dwarf_Die *die,
                    const struct range_index *code, struct range_index *index, size_t value);

#endif
