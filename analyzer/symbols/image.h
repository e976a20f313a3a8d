/* A module whose files have been opened and indexed. Different images may be used at once. */
#ifndef PROFINJ_SYMBOLS_IMAGE_H
#define PROFINJ_SYMBOLS_IMAGE_H

#include "analyzer/symbols/debug_info.h"
#include "analyzer/symbols/go_table.h"

struct image {
    struct module_files files;
    struct elf_file *mini; /* the symbols in .gnu_debugdata, or NULL */
    struct symbol_table symbols;
    struct debug_info *debug; /* NULL if it has no DWARF */
    struct go_table go;
};

/* Both arguments must outlive it. It is empty where no file was found. */
struct image *image_create(const struct build *build, const struct symbols_options *options);
void image_destroy(struct image *image);

enum module_detail image_detail(const struct image *image);

/* What is known of the code at an address without DWARF. */
struct image_extent {
    struct address_range range;
    const struct symbol *symbol; /* or NULL */
    const char *stub_target;     /* the symbol that a PLT stub leads to, or NULL */
};

struct image_extent image_find(const struct image *image, uint64_t address);

/* Adds the ranges of the compiled function at `address`. */
void image_function_ranges(const struct image *image, uint64_t address, struct range_index *ranges);

/* Warns of what is missing or damaged in the parts that have been read so far. */
void image_warn(const struct image *image, const char *name, struct warnings *warnings);

#endif
