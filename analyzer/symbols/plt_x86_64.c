#include "analyzer/base/path.h"
#include "analyzer/symbols/plt.h"

enum {
    ENDBR64 = 0xfa1e0ff3,
    BND_PREFIX = 0xf2,
    JUMP_THROUGH_SLOT = 0x25ff,
    MOVE_TO_R11 = 0xbb41,
    PUSH = 0x68,
};

static bool skip_opcode(struct cursor *code, uint64_t opcode, size_t size)
{
    struct cursor rest = *code;
    if (cursor_fixed(&rest, size) != opcode)
        return false;
    *code = rest;
    return true;
}

static Elf64_Rela read_relocation(struct cursor *relocations)
{
    Elf64_Rela relocation;
    relocation.r_offset = cursor_fixed(relocations, 8);
    relocation.r_info = cursor_fixed(relocations, 8);
    relocation.r_addend = (int64_t)cursor_fixed(relocations, 8);
    return relocation;
}

/* The address of the table slot that a stub jumps through, or 0. */
static uint64_t stub_slot(const struct elf_file *file, uint64_t stub)
{
    struct cursor code = elf_file_at(file, stub);
    size_t size = cursor_left(&code);
    skip_opcode(&code, ENDBR64, 4);
    if (skip_opcode(&code, MOVE_TO_R11, 2))
        cursor_take(&code, 4);
    skip_opcode(&code, BND_PREFIX, 1);
    if (skip_opcode(&code, JUMP_THROUGH_SLOT, 2)) {
        int32_t offset = (int32_t)cursor_fixed(&code, 4);
        return stub + (size - cursor_left(&code)) + offset;
    }
    /* The half of a split stub that runs at the first call has the number of its relocation. */
    const struct elf_section *section = elf_file_find(file, ".rela.plt");
    if (!section || !skip_opcode(&code, PUSH, 1))
        return 0;
    struct cursor entry = cursor_from(section->stored, cursor_fixed(&code, 4) * sizeof(Elf64_Rela));
    return read_relocation(&entry).r_offset;
}

static const char *relocation_target(const struct elf_file *file, const struct symbol_table *table,
                                     const Elf64_Rela *relocation)
{
    if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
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

static const char *slot_target(const struct elf_file *file, const struct symbol_table *table,
                               uint64_t slot)
{
    /* Backwards, because the short .rela.plt comes last. */
    for (size_t i = file->section_count; i-- > 0;) {
        if (file->sections[i].header.sh_type != SHT_RELA)
            continue;
        for (struct cursor rest = file->sections[i].stored; cursor_left(&rest) > 0;) {
            Elf64_Rela relocation = read_relocation(&rest);
            if (relocation.r_offset == slot)
                return relocation_target(file, table, &relocation);
        }
    }
    return NULL;
}

const char *plt_target(const struct elf_file *file, const struct symbol_table *table,
                       uint64_t address, struct address_range *stub)
{
    const struct range_entry *entry = range_index_find(&file->code, address, NULL);
    if (!entry)
        return NULL;
    const struct elf_section *section = &file->sections[entry->value];
    if (!starts_with(section->name, ".plt") && strcmp(section->name, ".iplt") != 0)
        return NULL;
    uint64_t size = section->header.sh_entsize == 8 ? 8 : 16;
    uint64_t start = address - (address - entry->start) % size;
    uint64_t slot = stub_slot(file, start);
    const char *name = slot ? slot_target(file, table, slot) : NULL;
    if (name)
        *stub = (struct address_range){start, start + size};
    return name;
}
