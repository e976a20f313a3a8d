#include "preload/sources/calls/symbol_table.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "preload/runtime/process.h"

struct visitor {
    void (*visit)(const struct function_symbol *symbol, void *argument);
    void *argument;
};

struct elf_file {
    const char *bytes;
    size_t size;
    const Elf64_Shdr *sections;
    size_t section_count;
};

struct symbols {
    const Elf64_Sym *items;
    size_t count;
    const char *names;
    size_t names_size;
};

static const void *part_of(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

static bool map_file(const char *path, struct elf_file *file)
{
    long fd = SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status = {0};
    SYSCALL(SYS_fstat, fd, &status);
    long address = SYSCALL(SYS_mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    SYSCALL(SYS_close, fd);
    *file = (struct elf_file){.bytes = (const char *)address, .size = status.st_size};
    return address > 0;
}

/* Finds the sections, if the file is the one that was loaded. */
static bool read_header(struct elf_file *file, const struct dl_phdr_info *module)
{
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    size_t size = module->dlpi_phnum * sizeof *module->dlpi_phdr;
    const void *segments = header ? part_of(file, header->e_phoff, size) : NULL;
    if (!segments || memcmp(segments, module->dlpi_phdr, size) != 0)
        return false;
    file->section_count = header->e_shnum;
    file->sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *file->sections);
    return file->sections;
}

/* Empty if the section is damaged. */
static struct symbols symbols_in(const struct elf_file *file, size_t index)
{
    if (index >= file->section_count || file->sections[index].sh_link >= file->section_count)
        return (struct symbols){0};
    const Elf64_Shdr *table = &file->sections[index];
    const Elf64_Shdr *strings = &file->sections[table->sh_link];
    struct symbols symbols = {
        part_of(file, table->sh_offset, table->sh_size), table->sh_size / sizeof(Elf64_Sym),
        part_of(file, strings->sh_offset, strings->sh_size), strings->sh_size};
    bool is_whole = symbols.items && symbols.names && symbols.names_size &&
                    symbols.names[symbols.names_size - 1] == '\0';
    return is_whole ? symbols : (struct symbols){0};
}

static const char *name_of(const struct symbols *symbols, size_t index)
{
    return index < symbols->count && symbols->items[index].st_name < symbols->names_size
               ? symbols->names + symbols->items[index].st_name
               : "";
}

static uintptr_t find_hook_slot(const struct elf_file *file, uintptr_t bias)
{
    uintptr_t slot = 0;
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        const Elf64_Rela *items = part_of(file, section->sh_offset, section->sh_size);
        if (section->sh_type != SHT_RELA || !(section->sh_flags & SHF_ALLOC) || !items)
            continue;
        struct symbols symbols = symbols_in(file, section->sh_link);
        for (const Elf64_Rela *item = items; item < items + section->sh_size / sizeof *item; item++)
            if (!strcmp(name_of(&symbols, ELF64_R_SYM(item->r_info)), "__cyg_profile_func_enter"))
                slot = bias + item->r_offset;
    }
    return slot;
}

/* The full table where there is one, and else the exported names. */
static struct symbols best_symbols(const struct elf_file *file)
{
    struct symbols symbols = {0};
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_type == SHT_SYMTAB ||
            (file->sections[i].sh_type == SHT_DYNSYM && !symbols.count))
            symbols = symbols_in(file, i);
    return symbols;
}

/* The executable segment that holds an address; empty if none does. */
static struct address_range code_around(const struct dl_phdr_info *module, uintptr_t address)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        struct address_range range = {start, start + segment->p_filesz};
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            address_range_holds(range, address))
            return range;
    }
    return (struct address_range){0};
}

static void visit_functions(const struct elf_file *file, const struct dl_phdr_info *module,
                            const struct visitor *visitor)
{
    uintptr_t hook_slot = find_hook_slot(file, module->dlpi_addr);
    struct symbols symbols = best_symbols(file);
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *item = &symbols.items[i];
        unsigned type = ELF64_ST_TYPE(item->st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || item->st_shndx == SHN_UNDEF)
            continue;
        uintptr_t address = module->dlpi_addr + item->st_value;
        struct function_symbol symbol = {
            .name = name_of(&symbols, i),
            .address = address,
            .size = item->st_size,
            .is_indirect = type == STT_GNU_IFUNC,
            .is_in_program = !module->dlpi_name[0],
            .code = code_around(module, address),
            .hook_slot = hook_slot,
        };
        if (symbol.code.end)
            visitor->visit(&symbol, visitor->argument);
    }
}

static int visit_module(struct dl_phdr_info *module, size_t size, void *visitor)
{
    (void)size;
    struct elf_file file;
    if (code_around(module, (uintptr_t)visit_module).end ||
        !map_file(module->dlpi_name[0] ? module->dlpi_name : process.program, &file))
        return 0;
    if (read_header(&file, module))
        visit_functions(&file, module, visitor);
    SYSCALL(SYS_munmap, file.bytes, file.size);
    return 0;
}

struct variable_search {
    const char *name;
    uintptr_t code;
    void *found;
};

static int search_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct variable_search *search = argument;
    struct elf_file file;
    if (!code_around(module, search->code).end || !map_file(module->dlpi_name, &file))
        return 0;
    struct symbols symbols = read_header(&file, module) ? best_symbols(&file) : (struct symbols){0};
    for (size_t i = 0; i < symbols.count; i++) {
        if (ELF64_ST_TYPE(symbols.items[i].st_info) == STT_OBJECT &&
            strcmp(name_of(&symbols, i), search->name) == 0)
            search->found = (void *)(module->dlpi_addr + symbols.items[i].st_value);
    }
    SYSCALL(SYS_munmap, file.bytes, file.size);
    return 1;
}

void *symbol_table_find_variable(const void *code, const char *name)
{
    struct variable_search search = {.name = name, .code = (uintptr_t)code};
    dl_iterate_phdr(search_module, &search);
    return search.found;
}

void symbol_tables_visit(void (*visit)(const struct function_symbol *symbol, void *argument),
                         void *argument)
{
    dl_iterate_phdr(visit_module, &(struct visitor){visit, argument});
}
