/*
 * The debug sections of one file, decompressed, in one contiguous piece of memory:
 *
 *     | headers | the file | decompressed sections |
 *
 * Each header is an ELF header with a section table of its own, and starts a valid ELF file that
 * runs to the end of the memory. Several libdw sessions can thus share the sections, or each see
 * another part of them, and nothing large is copied.
 */
#ifndef PROFINJ_SYMBOLS_DWARF_IMAGE_H
#define PROFINJ_SYMBOLS_DWARF_IMAGE_H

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
    struct cursor of[DEBUG_SECTION_COUNT];
};

/* Starts as all zero. */
struct dwarf_image {
    uint8_t *memory;
    size_t size;
    struct debug_sections sections; /* empty where the file has none, or a damaged one */
};

/* `suffix` is "" or ".dwo". The image does not refer to the file afterwards. */
void dwarf_image_init(struct dwarf_image *image, struct elf_file *file, const char *suffix,
                      size_t header_count);
void dwarf_image_deinit(struct dwarf_image *image);

/*
 * Writes header `number` to describe `sections`, which lie within the image's own, and returns the
 * ELF file that it starts.
 */
struct cursor dwarf_image_as_elf(const struct dwarf_image *image, size_t number,
                                 const struct debug_sections *sections);

#endif
