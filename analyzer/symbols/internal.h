/* The state behind symbols.h, which the files that implement it share. */
#ifndef PROFINJ_SYMBOLS_INTERNAL_H
#define PROFINJ_SYMBOLS_INTERNAL_H

#include "analyzer/base/id_map.h"
#include "analyzer/symbols/image.h"
#include "analyzer/symbols/registry.h"

/* Every `struct module` is the start of one of these. */
struct module_entry {
    struct module module;
    char *key;
    bool has_file;              /* false for generated and unknown code */
    struct build build;         /* if it has a file */
    struct image *image;        /* NULL until needed */
    struct frame *plain_frames; /* of the functions that have no DWARF */
    size_t plain_count;
    size_t plain_capacity;
    struct id_map plain_ids;  /* from the start of such a function to its number */
    struct id_map folded_ids; /* likewise, from a start that has several symbols and a function */
    /* The addresses looked up in its own code that had a source file, less those that had none. */
    int64_t source_balance;
    uint64_t *expected;
    size_t expected_count;
    size_t expected_capacity;
    UT_hash_handle hh;
};

struct symbols {
    struct symbols_options options;
    struct warnings *warnings;
    struct registry registry;
    struct module_entry *modules; /* by key, in the order of their ids */
    const struct module *unknown;
    const struct module *generated;
    struct id_map located;      /* from an address and a module's id to a location's number */
    struct id_map placeholders; /* from a function's id to a location's number */
    struct id_map script_lines; /* the same, from a script's function and line */
    struct id_map inferred;     /* from a location to its variants that call sites gave */
    struct id_map plain_calls;  /* the pairs of a caller and a function that need no completion */
    bool has_expected;
    bool has_scripts;      /* some dump describes an interpreted function */
    bool has_unknown_code; /* an address was in no module and in no generated function */
    bool lacks_jit_option; /* and its runtime was not asked for names */
    struct jit *jits;      /* a list */
};

static inline struct module_entry *module_entry_of(const struct module *module)
{
    return (struct module_entry *)module;
}

/* Opens the module if need be. NULL for one that has no file. */
struct image *symbols_image(struct symbols *symbols, const struct module *module);

/* The modules of addresses that lie in no file. */
const struct module *symbols_unknown_module(struct symbols *symbols);
const struct module *symbols_generated_module(struct symbols *symbols);
const struct module *symbols_script_module(struct symbols *symbols, const char *name);

/* Interns a function that has a name, and applies --merge-templates. */
const struct function *symbols_named_function(struct symbols *symbols, struct function function,
                                              uint64_t instance, const char *unit);

/* If the linker folded several functions at `address`, renames their `frame` to say so. */
void folded_code_mark(struct symbols *symbols, const struct module *module, uint64_t address,
                      struct frame *frame);

/* `location` as part of the folded function that a call site names, or else `location` itself. */
const struct location *folded_code_choose(struct symbols *symbols, const struct location *location,
                                          const char *name);

/* A source file's name after --source-map, interned. NULL gives NULL. */
const char *symbols_mapped_file(struct symbols *symbols, const char *file);

#endif
