/*
 * The namespaces and classes around a debugging entry. gcc gives no mangled name to a C++ function
 * with internal linkage, and entries have no link to their parent.
 */
#ifndef PROFINJ_SYMBOLS_QUALIFIERS_H
#define PROFINJ_SYMBOLS_QUALIFIERS_H

#include "analyzer/symbols/dwarf_view.h"

/* For one unit. Starts as all zero, and is filled when first asked. */
struct qualifiers {
    Dwarf_Die *containers;
    size_t count;
    size_t capacity;
    struct range_index extents; /* of each container's descendants, as offsets in the section */
    bool is_filled;
};

/* `name` with all that encloses `die` before it, "ns::Class::name". The caller frees it. */
char *qualifiers_apply(struct qualifiers *qualifiers, Dwarf_Die *die, const char *name);
/* The entry that most closely encloses `die`, or NULL. */
Dwarf_Die *qualifiers_container(struct qualifiers *qualifiers, Dwarf_Die *die);
void qualifiers_deinit(struct qualifiers *qualifiers);

#endif
