/* The calls that one compiled function makes, from DW_TAG_call_site and its GNU forerunner. */
#ifndef PROFINJ_SYMBOLS_CALL_SITES_H
#define PROFINJ_SYMBOLS_CALL_SITES_H

#include "analyzer/symbols/die_ranges.h"

struct call_site {
    uint64_t address; /* inside the instruction: its last byte, except for clang's tail calls */
    Dwarf_Die die;
    bool is_tail_call;
};

struct call_sites {
    struct call_site *items; /* by address */
    size_t count;
    size_t capacity;
    bool has_all_tail_calls; /* the compiler says that it left none out */
};

/* What a site calls. */
struct call_target {
    const char *name; /* as the linker sees it, where DWARF has that. NULL for an indirect call */
    uint64_t entry;   /* 0 unless the site's own unit has the function's code */
};

struct call_sites *call_sites_create(Dwarf_Die *function, const struct range_context *context);
void call_sites_destroy(struct call_sites *sites);

/* The call whose last byte is at `address`, or NULL. `sites` may be NULL. */
const struct call_site *call_sites_find(const struct call_sites *sites, uint64_t address);

/* `context` is that of the site's unit. */
struct call_target call_site_target(const struct call_site *site,
                                    const struct range_context *context,
                                    const struct range_index *code);

#endif
