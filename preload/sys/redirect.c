#include "preload/sys/redirect.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/sys/memory.h"
#include "preload/sys/next.h"

static const Elf64_Phdr *segment_of(const struct dl_phdr_info *module, uint32_t type)
{
    return elf_find_segment(module->dlpi_phdr, module->dlpi_phnum, type);
}

struct elf_dynamic redirect_dynamic_of(const struct dl_phdr_info *module)
{
    const Elf64_Phdr *segment = segment_of(module, PT_DYNAMIC);
    uintptr_t entries = segment ? module->dlpi_addr + segment->p_vaddr : 0;
    return elf_dynamic_read(module->dlpi_addr, (const Elf64_Dyn *)entries);
}

/* The protection that the loader gave to an address, or PROT_NONE if it is not the module's. */
static int protection_at(const struct dl_phdr_info *module, uintptr_t address)
{
    uintptr_t offset = address - module->dlpi_addr;
    const Elf64_Phdr *relro = segment_of(module, PT_GNU_RELRO);
    if (relro && offset >= page_round_down(relro->p_vaddr) &&
        offset < page_round_down(relro->p_vaddr + relro->p_memsz))
        return PROT_READ;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return PROT_NONE;
}

/* Gives a range its own protection plus `extra`. Code may share its pages, and stays executable. */
static bool protect(const struct dl_phdr_info *module, const void *start, size_t size, int extra)
{
    int protection = protection_at(module, (uintptr_t)start);
    uintptr_t page = page_round_down((uintptr_t)start);
    return protection & PROT_WRITE ||
           (protection != PROT_NONE &&
            SYSCALL(SYS_mprotect, page, (uintptr_t)start + size - page, protection | extra) == 0);
}

static bool protect_exports(const struct redirect_exports *exports, int extra)
{
    return protect(exports->module, exports->dynamic.symbols, exports->count * sizeof(Elf64_Sym),
                   extra);
}

bool redirect_open(const struct dl_phdr_info *module, struct redirect_exports *exports)
{
    *exports = (struct redirect_exports){module, redirect_dynamic_of(module), 0};
    exports->count = elf_dynamic_symbol_count(&exports->dynamic);
    return exports->count && protect_exports(exports, PROT_WRITE);
}

void redirect_close(const struct redirect_exports *exports)
{
    protect_exports(exports, 0);
}

void redirect_export(const struct redirect_exports *exports, const char *name, void *hook)
{
    const struct elf_dynamic *dynamic = &exports->dynamic;
    Elf64_Sym *symbols = (Elf64_Sym *)dynamic->symbols;
    const Elf64_Sym *current = &symbols[elf_dynamic_search(dynamic, name)];
    uintptr_t old_value = current->st_value, value = (uintptr_t)hook - dynamic->bias;
    if (ELF64_ST_TYPE(current->st_info) != STT_FUNC || old_value == value ||
        !next_keep_definition(current, (void *)(dynamic->bias + old_value)))
        return;
    /*
     * Older versions of the name are redirected too, where they are the same function.
     * Release: whoever finds the hook must also find the definition that was kept for it.
     */
    for (uint32_t i = 1; i < exports->count; i++)
        if (symbols[i].st_value == old_value &&
            strcmp(dynamic->names + symbols[i].st_name, name) == 0)
            __atomic_store_n(&symbols[i].st_value, value, __ATOMIC_RELEASE);
}

static void redirect_slots(const struct dl_phdr_info *module, const struct elf_dynamic *dynamic,
                           const Elf64_Rela *relocation, size_t count, redirect_chooser *choose)
{
    for (; count; count--, relocation++) {
        enum relocation_kind kind = arch_relocation_kind(ELF64_R_TYPE(relocation->r_info));
        if ((kind != RELOCATION_SYMBOL && kind != RELOCATION_GOT) || relocation->r_addend ||
            relocation->r_offset % sizeof(void *))
            continue;
        void **slot = (void **)(dynamic->bias + relocation->r_offset);
        void *function = choose(elf_relocation_name(dynamic, relocation), *slot);
        if (function != *slot && protect(module, slot, sizeof(*slot), PROT_WRITE)) {
            /* Release: as in redirect_export(). */
            __atomic_store_n(slot, function, __ATOMIC_RELEASE);
            protect(module, slot, sizeof(*slot), 0);
        }
    }
}

void redirect_imports(const struct dl_phdr_info *module, redirect_chooser *choose)
{
    struct elf_dynamic dynamic = redirect_dynamic_of(module);
    redirect_slots(module, &dynamic, dynamic.relocations, dynamic.relocation_count, choose);
    redirect_slots(module, &dynamic, dynamic.plt_relocations, dynamic.plt_relocation_count, choose);
}
