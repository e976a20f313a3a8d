#include "analyzer/symbols/elf_file.h"

#include <errno.h>
#include <gelf.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"
#include "analyzer/symbols/inflate.h"

__attribute__((constructor)) static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static struct cursor file_part(struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor rest = cursor_from(file->contents, offset);
    struct cursor part = cursor_take(&rest, size);
    file->is_damaged |= part.failed;
    return part;
}

static void read_sections(struct elf_file *file, Elf *elf)
{
    size_t count, names;
    if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &names) != 0 ||
        count > cursor_left(&file->contents) / sizeof(Elf64_Shdr))
        return;
    file->sections = xcalloc(count, sizeof(*file->sections));
    file->section_count = count;
    for (size_t i = 0; i < count; i++) {
        struct elf_section *section = &file->sections[i];
        Elf64_Shdr *header = &section->header;
        file->is_damaged |= !gelf_getshdr(elf_getscn(elf, i), header);
        if (header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL)
            section->stored = file_part(file, header->sh_offset, header->sh_size);
        if (header->sh_flags & SHF_EXECINSTR)
            range_index_add(&file->code, header->sh_addr, header->sh_addr + header->sh_size, i);
    }
    struct cursor strings = names < count ? file->sections[names].stored : (struct cursor){0};
    for (size_t i = 0; i < count; i++)
        file->sections[i].name = cursor_string_at(strings, file->sections[i].header.sh_name);
    file->is_damaged |= count > 0 && (names >= count || !file->sections[names].name[0]);
    range_index_sort(&file->code);
}

static void read_segments(struct elf_file *file, Elf *elf)
{
    size_t count;
    if (elf_getphdrnum(elf, &count) != 0 ||
        count > cursor_left(&file->contents) / sizeof(Elf64_Phdr))
        return;
    file->segments = xcalloc(count, sizeof(*file->segments));
    file->segment_count = count;
    for (size_t i = 0; i < count; i++)
        gelf_getphdr(elf, (int)i, &file->segments[i]);
}

static char *build_id_in_notes(struct cursor notes)
{
    while (cursor_left(&notes) > 0) {
        uint64_t name_size = cursor_fixed(&notes, 4);
        uint64_t size = cursor_fixed(&notes, 4);
        uint64_t type = cursor_fixed(&notes, 4);
        struct cursor name = cursor_take(&notes, (name_size + 3) & ~3ULL);
        struct cursor id = cursor_take(&notes, size);
        if (type == NT_GNU_BUILD_ID && strcmp(cursor_string(&name), "GNU") == 0)
            return hex_string(id.next, cursor_left(&id));
        cursor_take(&notes, -size & 3);
    }
    return NULL;
}

static char *find_build_id(const struct elf_file *file)
{
    char *id = NULL;
    for (size_t i = 0; !id && i < file->section_count; i++) {
        if (file->sections[i].header.sh_type == SHT_NOTE)
            id = build_id_in_notes(file->sections[i].stored);
    }
    for (size_t i = 0; !id && i < file->segment_count; i++) {
        struct cursor rest = cursor_from(file->contents, file->segments[i].p_offset);
        if (file->segments[i].p_type == PT_NOTE)
            id = build_id_in_notes(cursor_take(&rest, file->segments[i].p_filesz));
    }
    return id ? id : xstrdup("");
}

static struct elf_file *elf_file_parse(const char *path, struct cursor contents, bool is_mapped)
{
    struct elf_file *file = xcalloc(1, sizeof(*file));
    *file = (struct elf_file){.path = xstrdup(path), .contents = contents, .is_mapped = is_mapped};
    Elf *elf = elf_memory((char *)contents.next, cursor_left(&contents));
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB) {
        elf_end(elf);
        elf_file_destroy(file);
        errno = ENOEXEC;
        return NULL;
    }
    read_sections(file, elf);
    read_segments(file, elf);
    elf_end(elf);
    file->is_damaged |= header.e_shoff != 0 && file->section_count == 0;
    file->build_id = find_build_id(file);
    return file;
}

struct elf_file *elf_file_open(const char *path)
{
    struct cursor contents;
    struct stat status;
    if (!file_map(path, &contents, &status))
        return NULL;
    struct elf_file *file = elf_file_parse(path, contents, true);
    if (file)
        file->status = status;
    return file;
}

struct elf_file *elf_file_adopt(const char *name, uint8_t *image, size_t size)
{
    return elf_file_parse(name, cursor_over(image, size), false);
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->section_count; i++)
        free(file->sections[i].inflated);
    if (file->is_mapped)
        file_unmap(&file->contents);
    else
        free((void *)file->contents.next);
    range_index_deinit(&file->code);
    free(file->sections);
    free(file->segments);
    free(file->build_id);
    free(file->path);
    free(file);
}

struct elf_section *elf_file_find(const struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++) {
        struct elf_section *section = &file->sections[i];
        bool is_match = starts_with(section->name, ".zdebug_")
                            ? strcmp(section->name + strlen(".z"), name + strlen(".")) == 0
                            : strcmp(section->name, name) == 0;
        if (is_match && cursor_left(&section->stored) > 0)
            return section;
    }
    return NULL;
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return (section->header.sh_flags & SHF_COMPRESSED) || starts_with(section->name, ".zdebug_");
}

struct compressed {
    uint64_t type;
    size_t size; /* once decompressed; 0 if the header is damaged */
    struct cursor data;
};

static struct compressed read_compressed(const struct elf_section *section)
{
    struct compressed result = {.data = section->stored};
    result.type = cursor_fixed(&result.data, 4);
    if (section->header.sh_flags & SHF_COMPRESSED) {
        cursor_take(&result.data, 4);
        result.size = cursor_fixed(&result.data, 8);
        cursor_take(&result.data, 8);
    } else {
        result.type = ELFCOMPRESS_ZLIB;
        result.size = __builtin_bswap64(cursor_fixed(&result.data, 8));
    }
    if (!inflate_is_plausible(result.data, result.size))
        result.size = 0;
    return result;
}

size_t elf_section_inflated_size(const struct elf_section *section)
{
    return read_compressed(section).size;
}

bool elf_section_inflate(const struct elf_section *section, uint8_t *output)
{
    enum {
        COMPRESS_ZSTD = 2
    }; /* ELFCOMPRESS_ZSTD, which older headers lack */
    struct compressed packed = read_compressed(section);
    if (packed.size == 0)
        return false;
    if (packed.type == COMPRESS_ZSTD)
        return inflate_zstd(packed.data, output, packed.size);
    return packed.type == ELFCOMPRESS_ZLIB && inflate_zlib(packed.data, output, packed.size);
}

struct cursor elf_file_read(struct elf_file *file, const char *name)
{
    struct elf_section *section = elf_file_find(file, name);
    if (!section || section->is_unreadable)
        return (struct cursor){0};
    if (!elf_section_is_compressed(section))
        return section->stored;
    size_t size = elf_section_inflated_size(section);
    if (!section->inflated) {
        section->inflated = size > 0 ? malloc(size) : NULL;
        if (!section->inflated || !elf_section_inflate(section, section->inflated)) {
            section->is_unreadable = file->is_damaged = true;
            return (struct cursor){0};
        }
    }
    return cursor_over(section->inflated, size);
}

struct cursor elf_file_linked(const struct elf_file *file, const struct elf_section *section)
{
    size_t link = section->header.sh_link;
    return link < file->section_count ? file->sections[link].stored : (struct cursor){0};
}

struct cursor elf_file_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
            struct cursor rest = cursor_from(file->contents, segment->p_offset);
            return cursor_from(cursor_take(&rest, segment->p_filesz), address - segment->p_vaddr);
        }
    }
    return (struct cursor){0};
}
