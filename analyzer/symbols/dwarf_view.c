#include "analyzer/symbols/dwarf_view.h"

#include <dwarf.h>

/* Limits a chain of references, which may be circular in a damaged file. */
enum {
    MAX_HOPS = 16
};

bool dwarf_view_init(struct dwarf_view *view, const struct dwarf_image *image, size_t number,
                     const struct debug_sections *sections)
{
    *view = (struct dwarf_view){.sections = *sections};
    /*
     * A dwz file may hold only strings, and libdw refuses a file with neither entries nor lines. It
     * is never asked to decode lines, so any bytes will do for those.
     */
    struct debug_sections shown = *sections;
    if (cursor_left(&shown.of[DEBUG_INFO]) == 0)
        shown.of[DEBUG_LINE] = shown.of[DEBUG_STR];
    if (cursor_left(&shown.of[DEBUG_INFO]) == 0 && cursor_left(&shown.of[DEBUG_STR]) == 0)
        return false;
    struct cursor file = dwarf_image_as_elf(image, number, &shown);
    view->elf = elf_memory((char *)file.next, cursor_left(&file));
    view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
    if (!view->dwarf)
        view->error = view->elf ? dwarf_errmsg(-1) : elf_errmsg(-1);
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

static uint64_t stored_number(const Dwarf_Attribute *attribute, size_t size)
{
    struct cursor stored = cursor_over(attribute->valp, size);
    return cursor_fixed(&stored, size);
}

uint64_t attribute_number(Dwarf_Attribute *attribute, uint64_t fallback)
{
    /*
     * The first three forms may be offsets into another section. dwarf_formudata refuses those if
     * the section is in another file, as it is for a split unit.
     */
    uint8_t offset_size = 4;
    Dwarf_Word number;
    switch (dwarf_whatform(attribute)) {
    case DW_FORM_data4:
        return stored_number(attribute, 4);
    case DW_FORM_data8:
        return stored_number(attribute, 8);
    case DW_FORM_sec_offset:
        dwarf_cu_info(attribute->cu, NULL, NULL, NULL, NULL, NULL, NULL, &offset_size);
        return stored_number(attribute, offset_size);
    default:
        return dwarf_formudata(attribute, &number) == 0 ? number : fallback;
    }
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
    unsigned form = dwarf_whatform(&value);
    if (form != DW_FORM_ref_sup4 && form != DW_FORM_ref_sup8)
        return dwarf_formref_die(&value, target) != NULL;
    /* dwarf_formref_die of libdw 0.188 looks for the target of these forms in the wrong file. */
    return dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(die->cu)),
                        stored_number(&value, form == DW_FORM_ref_sup4 ? 4 : 8), target) != NULL;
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
