/* Split DWARF: the part of a unit that is in a .dwo file, or in a .dwp package of many. */
#ifndef PROFINJ_SYMBOLS_SPLIT_DWARF_H
#define PROFINJ_SYMBOLS_SPLIT_DWARF_H

#include "analyzer/symbols/die_ranges.h"
#include "analyzer/symbols/module_files.h"

/* Starts as all zero. */
struct split_unit {
    char *path;               /* of its .dwo file; NULL for a unit from the package */
    struct dwarf_image image; /* of that file */
    const char *error;        /* libdw's reason, if it refused a file */
    struct dwarf_view view;
    Dwarf_Die die;
    struct range_context context;
};

/* The id that pairs the two halves of a split unit; 0 for any other unit. */
uint64_t split_unit_id(Dwarf_Die *unit);

/* Where the compiler put the other half of `skeleton`. The caller frees it. */
char *split_unit_path(Dwarf_Die *skeleton);

/* Finds the other half of `skeleton`, whose context is `context`. Several threads may call it. */
bool split_unit_init(struct split_unit *unit, const struct module_files *files, Dwarf_Die *skeleton,
                     const struct range_context *context);
void split_unit_deinit(struct split_unit *unit);

#endif
