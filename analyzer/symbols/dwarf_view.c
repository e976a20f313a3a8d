#include "analyzer/symbols/dwarf_view.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"

/* Of references, which a damaged file may have in a circle. */
enum {
    MAX_HOPS = 16
};

/* Also the string table of each session's ELF object. The empty first row is its null name. */
static const char section_names[1 + DEBUG_SECTION_COUNT][20] = {
    [1 + DEBUG_INFO] = ".debug_info",         [1 + DEBUG_ABBREV] = ".debug_abbrev",
    [1 + DEBUG_STR] = ".debug_str",           [1 + DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [1 + DEBUG_LINE] = ".debug_line",         [1 + DEBUG_LINE_STR] = ".debug_line_str",
    [1 + DEBUG_ADDR] = ".debug_addr",         [1 + DEBUG_RANGES] = ".debug_ranges",
    [1 + DEBUG_RNGLISTS] = ".debug_rnglists",
};

struct debug_sections debug_sections_read(struct elf_file *file, const char *suffix)
{
    struct debug_sections sections;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        AUTO_FREE char *name = xasprintf("%s%s", section_names[1 + i], suffix);
        struct bytes contents = elf_file_read(file, name);
        /* libdw takes it on trust that the last string ends. */
        bool holds_strings = i == DEBUG_STR || i == DEBUG_LINE_STR;
        while (holds_strings && contents.size > 0 && contents.data[contents.size - 1] != 0)
            contents.size--;
        sections.of[i] = contents;
    }
    return sections;
}

static bool add_section(Elf *elf, size_t name, uint32_t type, struct bytes contents)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    GElf_Shdr header = {.sh_name = name, .sh_type = type, .sh_size = contents.size};
    if (!data)
        return false;
    data->d_buf = (void *)contents.data;
    data->d_size = contents.size;
    data->d_type = ELF_T_BYTE;
    return gelf_update_shdr(section, &header);
}

static Elf *create_empty_elf(void)
{
    /* libelf wants a valid descriptor, and uses it only to write the object out. */
    int fd = open("/", O_PATH | O_CLOEXEC);
    Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
    elf_cntl(elf, ELF_C_FDDONE);
    if (fd >= 0)
        close(fd);
    return elf;
}

bool dwarf_view_init(struct dwarf_view *view, const struct debug_sections *sections)
{
    *view = (struct dwarf_view){.sections = *sections, .elf = create_empty_elf()};
    Elf64_Ehdr *header = elf64_newehdr(view->elf);
    struct bytes names = {.data = (const uint8_t *)section_names, .size = sizeof(section_names)};
    if (!header || !add_section(view->elf, 0, SHT_STRTAB, names))
        return false;
    header->e_ident[EI_CLASS] = ELFCLASS64;
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_shstrndx = 1;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        if (sections->of[i].size > 0 && !add_section(view->elf, (1 + i) * sizeof(*section_names),
                                                     SHT_PROGBITS, sections->of[i]))
            return false;
    }
    view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    return view->dwarf != NULL;
}

void dwarf_view_deinit(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    *view = (struct dwarf_view){0};
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr(die, attribute, &value));
}

uint64_t attribute_number(Dwarf_Attribute *attribute, uint64_t fallback)
{
    if (!attribute)
        return fallback;
    /* dwarf_formudata refuses an offset into a section that the session was not given. */
    uint8_t offset_size = 4;
    if (dwarf_whatform(attribute) == DW_FORM_sec_offset &&
        dwarf_cu_info(attribute->cu, NULL, NULL, NULL, NULL, NULL, NULL, &offset_size) == 0) {
        struct bytes stored = {.data = attribute->valp, .size = offset_size};
        return bytes_fixed(&stored, offset_size);
    }
    Dwarf_Attribute plain = *attribute;
    plain.code = DW_AT_const_value;
    Dwarf_Word number;
    return dwarf_formudata(&plain, &number) == 0 ? number : fallback;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback)
{
    Dwarf_Attribute value;
    return attribute_number(dwarf_attr(die, attribute, &value), fallback);
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute value;
    if (!dwarf_hasattr(die, attribute) || !dwarf_attr(die, attribute, &value))
        return false;
    /* libdw 0.188 looks for the target of DWARF 5's form in the wrong file. */
    if (value.form == DW_FORM_ref_sup4 || value.form == DW_FORM_ref_sup8)
        value.form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(&value, target) != NULL;
}

Dwarf_Die die_follow(Dwarf_Die die, unsigned reference)
{
    Dwarf_Die next;
    for (int hops = 0; hops < MAX_HOPS && die_reference(&die, reference, &next); hops++)
        die = next;
    return die;
}

Dwarf_Attribute *die_inherited(Dwarf_Die die, unsigned attribute, Dwarf_Attribute *value)
{
    Dwarf_Die next;
    for (int hops = 0; hops < MAX_HOPS; hops++, die = next) {
        if (dwarf_hasattr(&die, attribute))
            return dwarf_attr(&die, attribute, value);
        if (!die_reference(&die, DW_AT_abstract_origin, &next) &&
            !die_reference(&die, DW_AT_specification, &next))
            break;
    }
    return NULL;
}

const char *die_name(Dwarf_Die *die)
{
    Dwarf_Attribute value;
    return dwarf_formstring(die_inherited(*die, DW_AT_name, &value));
}

const char *die_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute value;
    const char *name = dwarf_formstring(die_inherited(*die, DW_AT_linkage_name, &value));
    return name ? name : dwarf_formstring(die_inherited(*die, DW_AT_MIPS_linkage_name, &value));
}
