#include "preload/unwind/loading/private_library.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "preload/core/memory.h"
#include "preload/core/next.h"
#include "preload/core/syscall_x86_64.h"
#include "preload/core/text.h"

enum {
    MAX_SEGMENTS = 16
};

struct headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[MAX_SEGMENTS];
};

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

static bool read_headers(int descriptor, struct headers *headers)
{
    const Elf64_Ehdr *file = &headers->file;
    return SYSCALL(SYS_pread64, descriptor, headers, sizeof(*headers), 0) == sizeof(*headers) &&
           *(const uint32_t *)file->e_ident == *(const uint32_t *)ELFMAG &&
           file->e_type == ET_DYN && file->e_machine == EM_X86_64 &&
           file->e_phoff == sizeof(*file) && file->e_phnum <= MAX_SEGMENTS;
}

/* Returns 0 or a negative error number, and so does map_file(). */
static long map_segment(struct private_library *library, int descriptor, const Elf64_Phdr *segment)
{
    if (segment->p_flags == PF_R && segment->p_vaddr == segment->p_offset)
        return 0; /* the mapping that reserved the space already shows it */
    int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uintptr_t start = (uintptr_t)library->base + segment->p_vaddr;
    uintptr_t file_end = page_round_up(start + segment->p_filesz);
    uintptr_t end = page_round_up(start + segment->p_memsz);
    if (segment->p_memsz > segment->p_filesz) {
        library->zero_start = (char *)start + segment->p_filesz;
        library->zero_end = (char *)file_end;
    }
    start = page_round_down(start);
    long result = SYSCALL(SYS_mmap, start, file_end - start, protection, MAP_PRIVATE | MAP_FIXED,
                          descriptor, page_round_down(segment->p_offset));
    if (result > 0 && end != file_end)
        result = SYSCALL(SYS_mmap, file_end, end - file_end, protection,
                         MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0);
    return result < 0 ? result : 0;
}

static long map_file(struct private_library *library, int descriptor)
{
    struct headers headers = {0};
    if (!read_headers(descriptor, &headers))
        return -ENOEXEC;
    const Elf64_Phdr *end = headers.segments + headers.file.e_phnum, *last = headers.segments;
    for (const Elf64_Phdr *segment = headers.segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            last = segment;
    size_t size = last->p_vaddr + last->p_memsz;
    long base = SYSCALL(SYS_mmap, NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (base < 0)
        return base;
    library->base = (char *)base;
    library->file_end = library->base + last->p_vaddr + last->p_filesz;
    Elf64_Dyn *dynamic = NULL;
    for (const Elf64_Phdr *segment = headers.segments; segment < end; segment++) {
        long error = segment->p_type == PT_LOAD ? map_segment(library, descriptor, segment) : 0;
        if (error) {
            SYSCALL(SYS_munmap, base, size);
            return error;
        }
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (Elf64_Dyn *)(library->base + segment->p_vaddr);
    }
    library->dynamic = dynamic;
    return dynamic ? 0 : -ENOEXEC;
}

bool private_library_map(struct private_library *library, const char *directory,
                         const char *file_name)
{
    char path[PATH_MAX];
    text_format(path, sizeof(path), "%s/%s", directory, file_name);
    library->file_name = file_name;
    long descriptor = SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long error = descriptor < 0 ? descriptor : map_file(library, (int)descriptor);
    if (descriptor >= 0)
        SYSCALL(SYS_close, descriptor);
    return !error || fail(library, "cannot load %s (%s)", path, text_of_error(error));
}

static uint64_t dynamic_value(const struct private_library *library, int64_t tag)
{
    for (const Elf64_Dyn *entry = library->dynamic; entry->d_tag != DT_NULL; entry++)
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
        fail(library, "%s imports %s, which libprofinj.so does not provide", library->file_name,
             name);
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
            return fail(library, "%s has a relocation of the unsupported type %u",
                        library->file_name, (unsigned)ELF64_R_TYPE(entry->r_info));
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
    /* To touch a page beyond the end of a file would raise SIGBUS. */
    if (!page_is_readable(page_round_down((uintptr_t)library->file_end - 1)))
        return fail(library, "the file %s is incomplete", library->file_name);
    for (volatile char *byte = library->zero_start; byte < library->zero_end; byte++)
        *byte = 0;
    relocate_packed(library);
    return relocate(library, DT_RELA, DT_RELASZ) && relocate(library, DT_JMPREL, DT_PLTRELSZ);
}

/* A fork may have cut an earlier attempt short, so each starts from the file's own contents. */
static void discard_changes(const struct private_library *library)
{
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)library->base;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)(file + 1);
    for (int left = file->e_phnum; left; left--, segment++) {
        uintptr_t start = (uintptr_t)library->base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            SYSCALL(SYS_madvise, page_round_down(start), start % PAGE_BYTES + segment->p_memsz,
                    MADV_DONTNEED);
    }
}

bool private_library_use(struct private_library *library, bool (*prepare)(void))
{
    if (atomic_load(&library->linked))
        return library->usable;
    if (!library->dynamic || !private_lock_take(&library->lock))
        return false;
    if (!atomic_load(&library->linked)) {
        discard_changes(library);
        library->usable = link_library(library) && prepare();
        if (!library->usable)
            fail(library, "%s failed to initialise", library->file_name);
        atomic_store(&library->linked, true);
    }
    private_lock_release(&library->lock);
    return library->usable;
}

bool private_library_is_broken(const struct private_library *library)
{
    return !library->dynamic || (atomic_load(&library->linked) && !library->usable);
}

bool private_library_call(struct private_library *library, bool (*function)(void *), void *argument)
{
    const char *refused = NULL;
    bool result = private_runtime_call(function, argument, &refused);
    if (refused)
        fail(library, "%s called %s, which libprofinj.so does not allow", library->file_name,
             refused);
    return result;
}

void *private_library_find(struct private_library *library, const char *name)
{
    struct link_map map = {.l_addr = (uintptr_t)library->base, .l_ld = library->dynamic};
    void *address = next_find_in(&map, name);
    if (!address)
        fail(library, "%s does not export %s", library->file_name, name);
    return address;
}
