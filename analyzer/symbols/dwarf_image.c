#include "analyzer/symbols/dwarf_image.h"

#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"

enum {
    /* Less than this is cheaper to copy than to map. */
    MIN_MAPPED_BYTES = 64 << 10,
    /* In the section table, after the null section and the section names. */
    FIRST_DEBUG_SECTION = 2,
};

/* Also the string table of each header. The empty first row is its null name. */
static const char section_names[1 + DEBUG_SECTION_COUNT][20] = {
    [1 + DEBUG_INFO] = ".debug_info",         [1 + DEBUG_ABBREV] = ".debug_abbrev",
    [1 + DEBUG_STR] = ".debug_str",           [1 + DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [1 + DEBUG_LINE] = ".debug_line",         [1 + DEBUG_LINE_STR] = ".debug_line_str",
    [1 + DEBUG_ADDR] = ".debug_addr",         [1 + DEBUG_RANGES] = ".debug_ranges",
    [1 + DEBUG_RNGLISTS] = ".debug_rnglists",
};

struct header {
    Elf64_Ehdr file;
    Elf64_Shdr sections[FIRST_DEBUG_SECTION + DEBUG_SECTION_COUNT];
    char names[sizeof(section_names)];
};

static size_t round_to_pages(size_t size)
{
    size_t page = getpagesize();
    return (size + page - 1) / page * page;
}

/* libdw 0.188 does not check that the last string is terminated. */
static void drop_unterminated(struct cursor *strings)
{
    while (cursor_left(strings) > 0 && strings->end[-1] != 0)
        strings->end--;
}

void dwarf_image_init(struct dwarf_image *image, struct elf_file *file, const char *suffix,
                      size_t header_count)
{
    const struct elf_section *found[DEBUG_SECTION_COUNT];
    size_t plain_size = 0, inflated_size = 0;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        AUTO_FREE char *name = xasprintf("%s%s", section_names[1 + i], suffix);
        found[i] = elf_file_find(file, name);
        if (found[i] && elf_section_is_compressed(found[i]))
            inflated_size += elf_section_inflated_size(found[i]);
        else if (found[i])
            plain_size += cursor_left(&found[i]->stored);
    }

    /* The spare bytes at the end keep a value that is cut off by its section's end readable. */
    size_t file_offset = round_to_pages(header_count * sizeof(struct header));
    size_t inflated_offset = file_offset + round_to_pages(cursor_left(&file->contents));
    size_t size = inflated_offset + inflated_size + sizeof(uint64_t);
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        alloc_fail();
    *image = (struct dwarf_image){.memory = memory, .size = size};

    bool is_mapped = plain_size >= MIN_MAPPED_BYTES && file->is_mapped &&
                     file_map_again(file->path, &file->status, memory + file_offset);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        if (!found[i])
            continue;
        struct cursor stored = found[i]->stored;
        if (!elf_section_is_compressed(found[i])) {
            uint8_t *place = memory + file_offset + (stored.next - file->contents.next);
            if (!is_mapped)
                memcpy(place, stored.next, cursor_left(&stored));
            image->sections.of[i] = cursor_over(place, cursor_left(&stored));
        } else if (elf_section_inflate(found[i], memory + inflated_offset)) {
            image->sections.of[i] =
                cursor_over(memory + inflated_offset, elf_section_inflated_size(found[i]));
            inflated_offset += cursor_left(&image->sections.of[i]);
        } else {
            file->is_damaged = true;
        }
    }
    drop_unterminated(&image->sections.of[DEBUG_STR]);
    drop_unterminated(&image->sections.of[DEBUG_LINE_STR]);
}

void dwarf_image_deinit(struct dwarf_image *image)
{
    if (image->memory)
        munmap(image->memory, image->size);
    *image = (struct dwarf_image){0};
}

struct cursor dwarf_image_as_elf(const struct dwarf_image *image, size_t number,
                                 const struct debug_sections *sections)
{
    uint8_t *start = image->memory + number * sizeof(struct header);
    struct header header = {
        .file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                             EV_CURRENT},
                 .e_type = ET_DYN,
                 .e_version = EV_CURRENT,
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_shoff = offsetof(struct header, sections),
                 .e_shentsize = sizeof(Elf64_Shdr),
                 .e_shnum = FIRST_DEBUG_SECTION,
                 .e_shstrndx = 1},
        .sections[1] = {.sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct header, names),
                        .sh_size = sizeof(section_names)},
    };
    memcpy(header.names, section_names, sizeof(section_names));
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        if (cursor_left(&sections->of[i]) > 0)
            header.sections[header.file.e_shnum++] = (Elf64_Shdr){
                .sh_name = (1 + i) * sizeof(*section_names),
                .sh_type = SHT_PROGBITS,
                .sh_offset = sections->of[i].next - start,
                .sh_size = cursor_left(&sections->of[i]),
                .sh_addralign = 1,
            };
    }
    memcpy(start, &header, sizeof(header));
    return cursor_over(start, image->memory + image->size - start);
}
