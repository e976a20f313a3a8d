/* The library's one reader of ELF structures. It reads in place, and may be used anywhere. */
#ifndef PROFINJ_SYS_ELF_H
#define PROFINJ_SYS_ELF_H

#include <link.h>

#include "preload/arch/arch.h"
#include "preload/sys/memory_reader.h"

enum {
    /* In a symbol's version: it is not the default, so only a versioned reference binds to it. */
    ELF_VERSION_HIDDEN = 0x8000
};

struct elf_symbols {
    const Elf64_Sym *items;
    size_t count;
    const char *names;
    size_t names_size;
};

/* What the dynamic section of a mapped module points to. A table that it lacks is NULL. */
struct elf_dynamic {
    uintptr_t bias;
    const Elf64_Sym *symbols;
    const char *names;
    const Elf64_Half *versions;
    const uint32_t *gnu_hash, *classic_hash;
    const Elf64_Rela *relocations, *plt_relocations;
    const uint64_t *packed_relocations;
    size_t relocation_count, plt_relocation_count, packed_count;
};

/* Whether a header is that of an ELF file for this architecture. */
bool elf_header_is_native(const Elf64_Ehdr *header);

/* The first of the segments that has a type, or NULL. */
const Elf64_Phdr *elf_find_segment(const Elf64_Phdr *segments, size_t count, uint32_t type);

/* The build id among the first `size` bytes of a PT_NOTE segment, or NULL. */
const void *elf_find_build_id(const Elf64_Phdr *segment, const uint8_t *notes, size_t size,
                              size_t *id_size);

/*
 * The full symbol table of a file in memory, or else its exported symbols. Empty if the file is
 * damaged, or if its segments are not these, so that it is not the file that was loaded.
 */
struct elf_symbols elf_file_symbols(const char *file, size_t size, const Elf64_Phdr *segments,
                                    size_t segment_count);

static inline const char *elf_symbol_name(const struct elf_symbols *symbols, size_t index)
{
    uint32_t offset = symbols->items[index].st_name;
    return offset < symbols->names_size ? symbols->names + offset : "";
}

/* `entries` may be NULL. */
struct elf_dynamic elf_dynamic_read(uintptr_t bias, const Elf64_Dyn *entries);

uint32_t elf_dynamic_symbol_count(const struct elf_dynamic *dynamic);

/* The index of the symbol that defines a name in its default version, or 0. */
uint32_t elf_dynamic_search(const struct elf_dynamic *dynamic, const char *name);

/* The address of that definition, or NULL. For an IFUNC, it calls the resolver. */
void *elf_dynamic_find(const struct elf_dynamic *dynamic, const char *name);

/* The address of an exported variable, or 0, in a module that another thread may be unloading. */
uintptr_t elf_find_variable_checked(struct memory_reader *reader, const struct link_map *module,
                                    const char *name);

/* The slot where the loader stores the address of an imported name, or 0. */
uintptr_t elf_dynamic_import_slot(const struct elf_dynamic *dynamic, const char *name);

static inline const char *elf_relocation_name(const struct elf_dynamic *dynamic,
                                              const Elf64_Rela *relocation)
{
    return dynamic->names + dynamic->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
}

#endif
