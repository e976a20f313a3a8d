#include "analyzer/symbols/plt.h"

#include "analyzer/base/path.h"

static Elf64_Rela read_relocation(struct cursor *relocations)
{
    Elf64_Rela relocation;
    relocation.r_offset = cursor_fixed(relocations, 8);
    relocation.r_info = cursor_fixed(relocations, 8);
    relocation.r_addend = (int64_t)cursor_fixed(relocations, 8);
    return relocation;
}

/* The address of the GOT slot that a stub jumps through, or 0. */
static uint64_t stub_slot(const struct elf_file *file, const struct plt_stub *stub)
{
    const struct elf_section *section = stub->slot ? NULL : elf_file_find(file, ".rela.plt");
    if (!section)
        return stub->slot;
    struct cursor entry = cursor_from(section->stored, stub->relocation * sizeof(Elf64_Rela));
    return read_relocation(&entry).r_offset;
}

static const char *relocation_target(const struct arch *arch, const struct elf_file *file,
                                     const struct symbol_table *table, const Elf64_Rela *relocation)
{
    if (ELF64_R_TYPE(relocation->r_info) == arch->irelative) {
        const struct symbol *resolver = symbol_table_find(table, relocation->r_addend);
        return resolver ? resolver->name : NULL;
    }
    const struct elf_section *symbols = elf_file_find(file, ".dynsym");
    if (!symbols)
        return NULL;
    struct cursor entry =
        cursor_from(symbols->stored, ELF64_R_SYM(relocation->r_info) * sizeof(Elf64_Sym));
    const char *name = cursor_string_at(elf_file_linked(file, symbols), cursor_fixed(&entry, 4));
    return name[0] ? name : NULL;
}

static const char *slot_target(const struct arch *arch, const struct elf_file *file,
                               const struct symbol_table *table, uint64_t slot)
{
    /* Backwards, because the short .rela.plt comes last. */
    for (size_t i = file->section_count; i-- > 0;) {
        if (file->sections[i].header.sh_type != SHT_RELA)
            continue;
        for (struct cursor rest = file->sections[i].stored; cursor_left(&rest) > 0;) {
            Elf64_Rela relocation = read_relocation(&rest);
            if (relocation.r_offset == slot)
                return relocation_target(arch, file, table, &relocation);
        }
    }
    return NULL;
}

const char *plt_target(const struct arch *arch, const struct elf_file *file,
                       const struct symbol_table *table, uint64_t address,
                       struct address_range *range)
{
    const struct range_entry *entry = range_index_find(&file->code, address, NULL);
    if (!entry)
        return NULL;
    const struct elf_section *section = &file->sections[entry->value];
    if (!starts_with(section->name, ".plt") && strcmp(section->name, ".iplt") != 0)
        return NULL;
    struct plt_stub stub;
    if (!arch->find_plt_stub(elf_file_at(file, entry->start), entry->start,
                             section->header.sh_entsize, address, &stub))
        return NULL;
    uint64_t slot = stub_slot(file, &stub);
    const char *name = slot ? slot_target(arch, file, table, slot) : NULL;
    if (name)
        *range = (struct address_range){stub.start, stub.end};
    return name;
}
