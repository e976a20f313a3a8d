/*
 * A libdw session over a `dwarf_image`.
 *
 * Given the original file, libdw decompresses every debug section for each session and opens other
 * files without checking their build, and 0.188 knows neither zstd nor .dwp. Given the image, it
 * needs none of that. A session serves one thread at a time.
 */
#ifndef PROFINJ_SYMBOLS_DWARF_VIEW_H
#define PROFINJ_SYMBOLS_DWARF_VIEW_H

#include <elfutils/libdw.h>

#include "analyzer/symbols/dwarf_image.h"

/* Starts as all zero. */
struct dwarf_view {
    struct debug_sections sections;
    Elf *elf;
    Dwarf *dwarf;
    const char *error; /* libdw's reason, a static string, if it refused the sections */
};

/* Uses the image's header `number`. `sections` are the image's own, or parts of them. */
bool dwarf_view_init(struct dwarf_view *view, const struct dwarf_image *image, size_t number,
                     const struct debug_sections *sections);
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
