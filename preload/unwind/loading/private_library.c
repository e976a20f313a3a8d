#include "preload/unwind/loading/private_library.h"

#include <sys/mman.h>

#include "preload/sys/elf.h"
#include "preload/sys/memory.h"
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

bool private_library_start(struct private_library *library)
{
    if (!library->image) {
        library->usable = library->prepare();
        atomic_store(&library->linked, true);
        return library->usable;
    }
    library->base = library->image->base;
    return true;
}

/* 0 for an import that the runtime does not know. */
static uintptr_t symbol_address(struct private_library *library, const struct elf_dynamic *dynamic,
                                const Elf64_Rela *entry)
{
    const Elf64_Sym *symbol = &dynamic->symbols[ELF64_R_SYM(entry->r_info)];
    if (symbol->st_shndx != SHN_UNDEF)
        return dynamic->bias + symbol->st_value;
    const char *name = elf_relocation_name(dynamic, entry);
    uintptr_t address = private_runtime_import(name);
    if (!address)
        fail(library, "%s imports %s, which libprofinj.so does not provide", library->name, name);
    return address;
}

/* Thread-local storage can be ignored: only __tls_get_addr uses it, and the runtime refuses that.
 */
static bool relocate(struct private_library *library, const struct elf_dynamic *dynamic,
                     const Elf64_Rela *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t type = ELF64_R_TYPE(entries[i].r_info);
        enum relocation_kind kind = arch_relocation_kind(type);
        if (kind == RELOCATION_IGNORED)
            continue;
        if (kind == RELOCATION_UNSUPPORTED)
            return fail(library, "%s has a relocation of the unsupported type %u", library->name,
                        type);
        uintptr_t target = kind == RELOCATION_RELATIVE
                               ? dynamic->bias
                               : symbol_address(library, dynamic, &entries[i]);
        if (!target)
            return false;
        *(uintptr_t *)(library->base + entries[i].r_offset) = target + entries[i].r_addend;
    }
    return true;
}

/* An even entry is an address to relocate; an odd one is a bitmap of the next 63 words. */
static void relocate_packed(const struct elf_dynamic *dynamic)
{
    uintptr_t *place = (uintptr_t *)dynamic->bias;
    for (size_t i = 0; i < dynamic->packed_count; i++) {
        uint64_t entry = dynamic->packed_relocations[i];
        if (entry % 2 == 0) {
            place = (uintptr_t *)(dynamic->bias + entry);
            *place++ += dynamic->bias;
            continue;
        }
        for (int bit = 1; bit < 64; bit++, place++)
            if (entry >> bit & 1)
                *place += dynamic->bias;
    }
}

static bool link_library(struct private_library *library)
{
    long error = change_data(library->image, SYS_mprotect, PROT_READ | PROT_WRITE);
    if (error)
        return fail(library, "cannot make the data of %s writable (%s)", library->name,
                    text_of_error(error));
    /* A fork may have cut an earlier attempt short, so each starts from the file's own contents. */
    change_data(library->image, SYS_madvise, MADV_DONTNEED);
    struct elf_dynamic dynamic =
        elf_dynamic_read((uintptr_t)library->base, library->image->dynamic);
    relocate_packed(&dynamic);
    return relocate(library, &dynamic, dynamic.relocations, dynamic.relocation_count) &&
           relocate(library, &dynamic, dynamic.plt_relocations, dynamic.plt_relocation_count);
}

bool private_library_use(struct private_library *library)
{
    if (atomic_load(&library->linked))
        return library->usable;
    if (!library->base || !private_lock_take(&library->lock))
        return false;
    if (!atomic_load(&library->linked)) {
        library->usable = link_library(library) && library->prepare();
        if (!library->usable)
            fail(library, "%s failed to initialise", library->name);
        atomic_store(&library->linked, true);
    }
    private_lock_release(&library->lock);
    return library->usable;
}

bool private_library_is_broken(const struct private_library *library)
{
    return atomic_load(&library->linked) ? !library->usable : !library->base;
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
    struct elf_dynamic dynamic =
        elf_dynamic_read((uintptr_t)library->base, library->image->dynamic);
    void *address = elf_dynamic_find(&dynamic, name);
    if (!address)
        fail(library, "%s does not export %s", library->name, name);
    return address;
}
