/* Preloaded into the analyzer, it makes libdw refuse every file with an error of its own. */
#include <dlfcn.h>
#include <elfutils/libdw.h>

Dwarf *dwarf_begin_elf(Elf *elf, Dwarf_Cmd command, Elf_Scn *group)
{
    (void)command;
    __typeof__(dwarf_begin_elf) *real = dlsym(RTLD_NEXT, "dwarf_begin_elf");
    return real(elf, DWARF_C_WRITE, group);
}
