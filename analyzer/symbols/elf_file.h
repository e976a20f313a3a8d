/* An ELF file in memory, with its sections as checked views. It holds no descriptor. */
#ifndef PROFINJ_SYMBOLS_ELF_FILE_H
#define PROFINJ_SYMBOLS_ELF_FILE_H

#include <elf.h>
#include <sys/stat.h>

#include "analyzer/base/cursor.h"
#include "analyzer/base/range_index.h"

struct elf_section {
    const char *name;
    Elf64_Shdr header;
    struct cursor stored; /* as in the file; empty if it lies outside */
    uint8_t *inflated;
    bool is_unreadable;
};

struct elf_file {
    char *path;
    struct cursor contents;
    bool is_mapped;
    struct stat status; /* if it is mapped */
    char *build_id;     /* in hex; "" if it has none */
    bool is_damaged;    /* part of it is cut off or cannot be decompressed */
    struct elf_section *sections;
    size_t section_count;
    Elf64_Phdr *segments;
    size_t segment_count;
    struct range_index code; /* where it has instructions */
};

/* Returns NULL with errno set, to ENOEXEC if this is no 64-bit little-endian ELF file. */
struct elf_file *elf_file_open(const char *path);
/* The same for an image from malloc, which it takes over. */
struct elf_file *elf_file_adopt(const char *name, uint8_t *image, size_t size);
void elf_file_destroy(struct elf_file *file);

/* NULL if there is none with contents. A ".debug_" name also finds its ".zdebug_" form. */
struct elf_section *elf_file_find(const struct elf_file *file, const char *name);
/* The contents of a section, decompressed if need be; empty if there is none. */
struct cursor elf_file_read(struct elf_file *file, const char *name);
/* The stored contents of the section that `section` links to. */
struct cursor elf_file_linked(const struct elf_file *file, const struct elf_section *section);
/* The loaded bytes from `address` to the end of their segment. */
struct cursor elf_file_at(const struct elf_file *file, uint64_t address);

bool elf_section_is_compressed(const struct elf_section *section);
/* These two are for a compressed section. The size is 0 if its header is damaged. */
size_t elf_section_inflated_size(const struct elf_section *section);
bool elf_section_inflate(const struct elf_section *section, uint8_t *output);

#endif
