/* The routines that have been analysed, each once. */
#ifndef PROFINJ_DIAGNOSE_MACHINE_ROUTINES_H
#define PROFINJ_DIAGNOSE_MACHINE_ROUTINES_H

#include "analyzer/base/id_map.h"
#include "analyzer/diagnose/machine/routine.h"

/* Starts as all zero but for `symbols`. */
struct routines {
    struct symbols *symbols;
    struct routine **items; /* NULL for code that cannot be analysed */
    size_t count;
    size_t capacity;
    struct id_map by_address;
};

/* The routine that holds an address, or NULL. */
const struct routine *routines_at(struct routines *routines, const struct module *module,
                                  uint64_t address);

void routines_deinit(struct routines *routines);

#endif
