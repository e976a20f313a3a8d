#include "preload/sources/calls/symbol_table.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "preload/dump/process.h"
#include "preload/sys/elf.h"

struct visitor {
    void (*visit)(const struct function_symbol *symbol, void *argument);
    void *argument;
};

struct symbol_file {
    const char *bytes;
    size_t size;
    struct elf_symbols symbols;
};

/* On success, the caller unmaps the bytes. */
static bool map_file(const struct dl_phdr_info *module, struct symbol_file *file)
{
    const char *path = module->dlpi_name[0] ? module->dlpi_name : process.program;
    long fd = SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status = {0};
    SYSCALL(SYS_fstat, fd, &status);
    long address = SYSCALL(SYS_mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    SYSCALL(SYS_close, fd);
    if (address <= 0)
        return false;
    *file = (struct symbol_file){.bytes = (const char *)address, .size = status.st_size};
    file->symbols =
        elf_file_symbols(file->bytes, file->size, module->dlpi_phdr, module->dlpi_phnum);
    return true;
}

static uintptr_t find_hook_slot(const struct dl_phdr_info *module)
{
    const Elf64_Phdr *segment = elf_find_segment(module->dlpi_phdr, module->dlpi_phnum, PT_DYNAMIC);
    if (!segment)
        return 0;
    struct elf_dynamic dynamic =
        elf_dynamic_read(module->dlpi_addr, (const void *)(module->dlpi_addr + segment->p_vaddr));
    return elf_dynamic_import_slot(&dynamic, "__cyg_profile_func_enter");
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

static void visit_functions(struct elf_symbols symbols, const struct dl_phdr_info *module,
                            const struct visitor *visitor)
{
    uintptr_t hook_slot = find_hook_slot(module);
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *item = &symbols.items[i];
        unsigned type = ELF64_ST_TYPE(item->st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || item->st_shndx == SHN_UNDEF)
            continue;
        uintptr_t address = module->dlpi_addr + item->st_value;
        struct function_symbol symbol = {
            .name = elf_symbol_name(&symbols, i),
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
    struct symbol_file file;
    if (code_around(module, (uintptr_t)visit_module).end || !map_file(module, &file))
        return 0;
    visit_functions(file.symbols, module, visitor);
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
    struct symbol_file file;
    if (!code_around(module, search->code).end || !map_file(module, &file))
        return 0;
    struct elf_symbols symbols = file.symbols;
    for (size_t i = 0; i < symbols.count; i++) {
        if (ELF64_ST_TYPE(symbols.items[i].st_info) == STT_OBJECT &&
            strcmp(elf_symbol_name(&symbols, i), search->name) == 0)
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
