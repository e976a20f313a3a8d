#include "preload/unwind/rules/jit_objects.h"

#include "preload/sys/elf.h"
#include "preload/sys/key_table.h"
#include "preload/sys/loader.h"

enum {
    MAX_LISTS = 4,
    MAX_OBJECTS = 1 << 18,
    MAX_IMAGE_BYTES = 1 << 26,
    INTERFACE_VERSION = 1,
};

/* These two are specified in "JIT Compilation Interface" in GDB's manual. */
struct descriptor {
    uint32_t version, action;
    uint64_t relevant_entry, first_entry;
};

struct entry {
    uint64_t next, previous, image, size;
};

static bool is_enabled;
static _Atomic uintptr_t lists[MAX_LISTS];
static struct jit_object *_Atomic objects;
static _Atomic size_t object_count;

/* New entries come first in a list. This has those from which the rest is in `objects`. */
static struct key_table indexed_heads = {
    .first_bits = 10, .growth_bits = 3, .max_levels = 5, .map = memory_map};

void jit_objects_enable(void)
{
    is_enabled = true;
}

static NOINLINE uintptr_t find_list(const struct link_map *map)
{
    struct memory_reader reader;
    memory_reader_init(&reader);
    return elf_find_variable_checked(&reader, map, "__jit_debug_descriptor");
}

void jit_objects_search_module(uintptr_t address)
{
    struct loaded_module module;
    uintptr_t list = is_enabled && loader_find_module(address, &module) ? find_list(module.map) : 0;
    if (!list)
        return;
    static _Atomic bool is_mapping;
    if (!atomic_exchange(&is_mapping, true))
        objects = memory_map(MAX_OBJECTS * sizeof(*objects));
    for (size_t i = 0; i < MAX_LISTS; i++) {
        uintptr_t found = 0;
        if (atomic_compare_exchange_strong(&lists[i], &found, list) || found == list)
            return;
    }
}

bool jit_objects_exist(void)
{
    return objects;
}

/* Leaves `code` empty if the image has none, or cannot be read. */
static void read_object(struct memory_reader *reader, const struct entry *entry,
                        struct jit_object *object)
{
    Elf64_Ehdr header;
    Elf64_Shdr names, section;
    if (entry->size > MAX_IMAGE_BYTES || !READ_CHECKED(reader, entry->image, &header) ||
        !elf_header_is_native(&header) || header.e_type != ET_REL)
        return;
    uintptr_t sections = entry->image + header.e_shoff;
    if (!READ_CHECKED(reader, sections + header.e_shstrndx * sizeof(names), &names))
        return;
    object->image = (struct address_range){entry->image, entry->image + entry->size};
    for (size_t i = 0;
         i < header.e_shnum && READ_CHECKED(reader, sections + i * sizeof(section), &section);
         i++) {
        struct address_range range = {section.sh_addr, section.sh_addr + section.sh_size};
        if (!(section.sh_flags & SHF_ALLOC) || !section.sh_addr || !section.sh_size)
            continue;
        if (section.sh_flags & SHF_EXECINSTR) {
            object->code.start =
                object->code.end ? MIN(object->code.start, range.start) : range.start;
            object->code.end = MAX(object->code.end, range.end);
        } else if (memory_reader_has_text(reader, entry->image + names.sh_offset + section.sh_name,
                                          ".eh_frame")) {
            object->eh_frame = range;
        }
    }
}

static void add_object(const struct jit_object *object)
{
    size_t index = object_count++;
    if (index >= MAX_OBJECTS)
        return;
    objects[index].code = object->code;
    objects[index].eh_frame = object->eh_frame;
    objects[index].image = object->image;
    objects[index].is_ready = true;
}

/* Two threads may add the same object, which does no harm. */
static void index_new_objects(struct memory_reader *reader, uintptr_t list)
{
    struct descriptor descriptor;
    if (!READ_CHECKED(reader, list, &descriptor) || descriptor.version != INTERFACE_VERSION)
        return;
    uint64_t head = 0;
    struct entry entry = {.next = descriptor.first_entry};
    for (size_t i = 0; i < MAX_OBJECTS && object_count < MAX_OBJECTS && entry.next &&
                       READ_CHECKED(reader, entry.next, &entry);
         i++) {
        struct jit_object object = {0};
        read_object(reader, &entry, &object);
        if (!object.code.end)
            continue;
        uint64_t key = hash_add(hash_add(entry.image, entry.size), object.code.start) | 2;
        char no_value;
        if (key_table_find(&indexed_heads, key, &no_value))
            break;
        head = head ? head : key;
        add_object(&object);
    }
    if (head)
        key_table_add_new(&indexed_heads, head);
}

struct jit_object *jit_objects_find(struct memory_reader *reader, uintptr_t address)
{
    if (!objects)
        return NULL;
    for (size_t i = 0; i < MAX_LISTS && lists[i]; i++)
        index_new_objects(reader, lists[i]);
    size_t count = object_count;
    for (size_t i = MIN(count, MAX_OBJECTS); i-- > 0;) {
        if (objects[i].is_ready && address_range_holds(objects[i].code, address))
            return &objects[i];
    }
    return NULL;
}

void jit_objects_reset_dumped(void)
{
    for (size_t i = 0; i < object_count && i < MAX_OBJECTS; i++)
        objects[i].is_in_dump = false;
}
