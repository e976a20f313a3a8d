/*
 * The DWARF of one module: from an address to its line and its chain of inlined calls.
 *
 * Units are indexed at once, and each is read when first needed. They are divided among shards,
 * each with a libdw session of its own, so that different shards may be prepared at the same time.
 */
#ifndef PROFINJ_SYMBOLS_DEBUG_INFO_H
#define PROFINJ_SYMBOLS_DEBUG_INFO_H

#include "analyzer/symbols/module_files.h"
#include "analyzer/symbols/source_functions.h"

enum {
    DEBUG_INFO_SHARDS = 4
};

struct source_frame {
    struct source_function *function; /* NULL where there are only lines, as in assembly */
    const char *file;
    uint32_t line;
};

struct debug_info;

/* Both arguments must outlive it. The files must have DWARF. */
struct debug_info *debug_info_create(const struct module_files *files,
                                     const struct symbol_table *symbols);
void debug_info_destroy(struct debug_info *info);

/* Does the slow part of debug_info_find, if `address` is in a unit of this shard. */
void debug_info_prepare(struct debug_info *info, unsigned shard, uint64_t address);

/* Fills `frames`, innermost first, and returns their number; 0 if nothing is known. */
size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct source_frame frames[MAX_DIE_DEPTH]);

/* Adds the ranges of the compiled function at `address`. */
void debug_info_function_ranges(struct debug_info *info, uint64_t address,
                                struct range_index *ranges);

/* The calls that the compiled function at `address` makes; NULL if there is no such function. */
const struct call_sites *debug_info_call_sites(struct debug_info *info, uint64_t address);
struct call_target debug_info_call_target(struct debug_info *info, const struct call_site *site);

/* Whether the unit at `address` has a body for this symbol, even one that the linker dropped. */
bool debug_info_defines(struct debug_info *info, uint64_t address, const char *symbol);

/* Whether the unit at `address` puts several compiled functions there, as gold's folding does. */
bool debug_info_is_ambiguous(struct debug_info *info, uint64_t address);

/* The root entry and the table of files of the unit at `address`. */
bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *root,
                     struct line_table **lines);

/* Adds the path of each .dwo file that can be found, and the name of its copy in the store (see
 * store.h). */
void debug_info_list_split(struct debug_info *info, struct path_list *paths,
                           struct path_list *roles);

bool debug_info_is_empty(const struct debug_info *info);

/* These three cover only what has been read so far. */
bool debug_info_is_damaged(const struct debug_info *info);
/* Why libdw refused to open sections that were read well, or NULL. */
const char *debug_info_libdw_error(const struct debug_info *info);
/* The path of a .dwo file that was not found, or NULL. */
const char *debug_info_missing_split(const struct debug_info *info);

#endif
