#include "analyzer/arch/arch.h"

#include <elf.h>

#include "analyzer/base/alloc.h"

extern const struct arch arch_x86_64, arch_aarch64;

const struct arch *arch_for_elf_machine(uint32_t elf_machine)
{
    static const struct arch *const all[] = {&arch_x86_64, &arch_aarch64};
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        if (all[i]->elf_machine == elf_machine)
            return all[i];
    return NULL;
}

const struct arch *arch_native(void)
{
    extern const Elf64_Ehdr own_header __asm__("__ehdr_start"); /* the linker defines it */
    return arch_for_elf_machine(own_header.e_machine);
}
