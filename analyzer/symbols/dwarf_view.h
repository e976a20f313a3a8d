/*
 * A libdw session over sections that are already in memory.
 *
 * Given a file, libdw 0.188 decompresses every debug section with zlib, knows neither zstd nor
 * .dwp, and follows paths on its own. Given these views, it does none of that, and several
 * sessions can share one copy. A session serves one thread at a time.
 */
#ifndef PROFINJ_SYMBOLS_DWARF_VIEW_H
#define PROFINJ_SYMBOLS_DWARF_VIEW_H

#include <elfutils/libdw.h>

#include "analyzer/symbols/elf_file.h"

enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_SECTION_COUNT,
};

struct debug_sections {
    struct bytes of[DEBUG_SECTION_COUNT];
};

/* `suffix` is "" or ".dwo". The sections belong to the file. */
struct debug_sections debug_sections_read(struct elf_file *file, const char *suffix);

/* Starts as all zero. */
struct dwarf_view {
    struct debug_sections sections;
    Elf *elf;
    Dwarf *dwarf;
};

bool dwarf_view_init(struct dwarf_view *view, const struct debug_sections *sections);
void dwarf_view_deinit(struct dwarf_view *view);

/* An attribute of this entry itself; NULL or `fallback` if it has none. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback);
uint64_t attribute_number(Dwarf_Attribute *attribute, uint64_t fallback);

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
/* Follows references of one kind to their end. */
Dwarf_Die die_follow(Dwarf_Die die, unsigned reference);

/* These look at the entry, and then at those that it completes. NULL if none has the attribute. */
Dwarf_Attribute *die_inherited(Dwarf_Die die, unsigned attribute, Dwarf_Attribute *value);
const char *die_name(Dwarf_Die *die);
const char *die_linkage_name(Dwarf_Die *die);

#endif
