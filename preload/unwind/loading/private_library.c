#include "preload/unwind/loading/private_library.h"

#include <sys/mman.h>

#include "preload/sys/memory.h"
#include "preload/sys/next.h"
#include "preload/sys/syscall.h"
#include "preload/sys/text.h"

/* Keeps the first reason why the library failed. Returns false. */
__attribute__((format(printf, 2, 3))) static bool fail(struct private_library *library,
                                                       const char *format, ...)
{
    if (atomic_exchange(&library->has_failed, true))
        return false;
    va_list arguments;
    va_start(arguments, format);
    text_format_list(library->failure_text, sizeof(library->failure_text), format, arguments);
    va_end(arguments);
    atomic_store(&library->failure, library->failure_text);
    return false;
}

/* Applies mprotect or madvise to the writable segments. */
static long change_data(const struct embedded_image *image, long system_call, int argument)
{
    uintptr_t start = page_round_down((uintptr_t)image->data_start);
    return SYSCALL(system_call, start, (uintptr_t)image->data_end - start, argument);
}

bool private_library_start(struct private_library *library, const char *name,
                           const struct embedded_image *image)
{
    library->name = name;
    library->image = image;
    long error = change_data(image, SYS_mprotect, PROT_READ | PROT_WRITE);
    if (error)
        return fail(library, "cannot make the data of %s writable (%s)", name,
                    text_of_error(error));
    library->base = image->base;
    return true;
}

static uint64_t dynamic_value(const struct private_library *library, int64_t tag)
{
    for (const Elf64_Dyn *entry = library->image->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static const void *dynamic_table(const struct private_library *library, int64_t tag)
{
    return library->base + dynamic_value(library, tag);
}

/* 0 for an import that the runtime does not know. */
static uintptr_t symbol_address(struct private_library *library, size_t index)
{
    const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic_table(library, DT_SYMTAB) + index;
    if (symbol->st_shndx != SHN_UNDEF)
        return (uintptr_t)library->base + symbol->st_value;
    const char *name = (const char *)dynamic_table(library, DT_STRTAB) + symbol->st_name;
    uintptr_t address = private_runtime_import(name);
    if (!address)
        fail(library, "%s imports %s, which libprofinj.so does not provide", library->name, name);
    return address;
}

static bool relocate(struct private_library *library, int64_t table_tag, int64_t size_tag)
{
    const Elf64_Rela *entry = dynamic_table(library, table_tag);
    for (size_t left = dynamic_value(library, size_tag) / sizeof(*entry); left; left--, entry++) {
        uintptr_t *place = (uintptr_t *)(library->base + entry->r_offset);
        switch (ELF64_R_TYPE(entry->r_info)) {
        case R_X86_64_RELATIVE:
            *place = (uintptr_t)library->base + entry->r_addend;
            break;
        case R_X86_64_64:
        case R_X86_64_GLOB_DAT:
        case R_X86_64_JUMP_SLOT:
            *place = symbol_address(library, ELF64_R_SYM(entry->r_info));
            if (!*place)
                return false;
            *place += entry->r_addend;
            break;
        case R_X86_64_NONE:
        case R_X86_64_DTPMOD64: /* only of use to __tls_get_addr, which the runtime refuses */
        case R_X86_64_DTPOFF64:
            break;
        default:
            return fail(library, "%s has a relocation of the unsupported type %u", library->name,
                        (unsigned)ELF64_R_TYPE(entry->r_info));
        }
    }
    return true;
}

/* An even entry is an address to relocate; an odd one is a bitmap of the next 63 words. */
static void relocate_packed(const struct private_library *library)
{
    enum {
        TAG_RELRSZ = 35,
        TAG_RELR = 36
    }; /* elf.h names them from glibc 2.36 on */
    const uint64_t *entry = dynamic_table(library, TAG_RELR);
    uintptr_t *place = (uintptr_t *)library->base;
    for (size_t left = dynamic_value(library, TAG_RELRSZ) / sizeof(*entry); left; left--, entry++) {
        if (*entry % 2 == 0) {
            place = (uintptr_t *)(library->base + *entry);
            *place++ += (uintptr_t)library->base;
            continue;
        }
        for (int bit = 1; bit < 64; bit++, place++)
            if (*entry >> bit & 1)
                *place += (uintptr_t)library->base;
    }
}

static bool link_library(struct private_library *library)
{
    /* A fork may have cut an earlier attempt short, so each starts from the file's own contents. */
    change_data(library->image, SYS_madvise, MADV_DONTNEED);
    relocate_packed(library);
    return relocate(library, DT_RELA, DT_RELASZ) && relocate(library, DT_JMPREL, DT_PLTRELSZ);
}

bool private_library_use(struct private_library *library, bool (*prepare)(void))
{
    if (atomic_load(&library->linked))
        return library->usable;
    if (!library->base || !private_lock_take(&library->lock))
        return false;
    if (!atomic_load(&library->linked)) {
        library->usable = link_library(library) && prepare();
        if (!library->usable)
            fail(library, "%s failed to initialise", library->name);
        atomic_store(&library->linked, true);
    }
    private_lock_release(&library->lock);
    return library->usable;
}

bool private_library_is_broken(const struct private_library *library)
{
    return !library->base || (atomic_load(&library->linked) && !library->usable);
}

bool private_library_call(struct private_library *library, bool (*function)(void *), void *argument)
{
    const char *refused = NULL;
    bool result = private_runtime_call(function, argument, &refused);
    if (refused)
        fail(library, "%s called %s, which libprofinj.so does not allow", library->name, refused);
    return result;
}

void *private_library_find(struct private_library *library, const char *name)
{
    struct link_map map = {.l_addr = (uintptr_t)library->base, .l_ld = library->image->dynamic};
    void *address = next_find_in(&map, name);
    if (!address)
        fail(library, "%s does not export %s", library->name, name);
    return address;
}
