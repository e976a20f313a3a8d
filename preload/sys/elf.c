#include "preload/sys/elf.h"

#include <string.h>

/* elf.h has these from glibc 2.36 on. */
enum {
    TAG_RELRSZ = 35,
    TAG_RELR = 36,
};

enum {
    /* Ends a search in memory that no longer holds a module's tables. */
    MAX_CHECKED_SYMBOLS = 1 << 17
};

/* The start of a GNU hash table. After the Bloom filter come the buckets, and then the chains. */
struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t filter[];
};

bool elf_header_is_native(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_machine == ARCH_ELF_MACHINE;
}

const Elf64_Phdr *elf_find_segment(const Elf64_Phdr *segments, size_t count, uint32_t type)
{
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == type)
            return &segments[i];
    return NULL;
}

const void *elf_find_build_id(const Elf64_Phdr *segment, const uint8_t *notes, size_t size,
                              size_t *id_size)
{
    size_t padding = segment->p_align == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof(note) <= size;) {
        memcpy(&note, notes + at, sizeof(note));
        size_t name_at = at + sizeof(note);
        size_t value_at = (name_at + note.n_namesz + padding) & ~padding;
        if (value_at + note.n_descsz > size)
            break;
        *id_size = note.n_descsz;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
            memcmp(notes + name_at, "GNU", sizeof("GNU")) == 0)
            return notes + value_at;
        at = (value_at + note.n_descsz + padding) & ~padding;
    }
    return NULL;
}

/* NULL if the part does not lie within the file. */
static const void *file_part(const char *file, size_t file_size, uint64_t offset, uint64_t size)
{
    return offset <= file_size && size <= file_size - offset ? file + offset : NULL;
}

struct elf_symbols elf_file_symbols(const char *file, size_t size, const Elf64_Phdr *segments,
                                    size_t segment_count)
{
    const struct elf_symbols none = {0};
    const Elf64_Ehdr *header = file_part(file, size, 0, sizeof(*header));
    size_t segments_size = segment_count * sizeof(*segments);
    const void *in_file = header ? file_part(file, size, header->e_phoff, segments_size) : NULL;
    if (!in_file || memcmp(in_file, segments, segments_size) != 0)
        return none;

    const Elf64_Shdr *table = NULL;
    const Elf64_Shdr *sections =
        file_part(file, size, header->e_shoff, header->e_shnum * sizeof(*sections));
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
    if (!table || table->sh_link >= header->e_shnum)
        return none;

    const Elf64_Shdr *strings = &sections[table->sh_link];
    struct elf_symbols symbols = {
        .items = file_part(file, size, table->sh_offset, table->sh_size),
        .count = table->sh_size / sizeof(Elf64_Sym),
        .names = file_part(file, size, strings->sh_offset, strings->sh_size),
        .names_size = strings->sh_size,
    };
    bool is_whole = symbols.items && symbols.names && symbols.names_size &&
                    symbols.names[symbols.names_size - 1] == '\0';
    return is_whole ? symbols : none;
}

static uintptr_t distance(uintptr_t a, uintptr_t b)
{
    return MIN(a - b, b - a);
}

/*
 * The loader adds the bias to the addresses in a dynamic section, unless that is read-only, as in
 * the vDSO. A vDSO may be linked at any address: gVisor's is at the top of memory. So of the two
 * readings, the right one is that which is nearer to the section.
 */
static const void *table_near(const void *section, uintptr_t bias, uintptr_t plain)
{
    uintptr_t biased = plain + bias, near = (uintptr_t)section;
    return (const void *)(distance(biased, near) < distance(plain, near) ? biased : plain);
}

static const void *table_address(uintptr_t bias, const Elf64_Dyn *entry)
{
    return table_near(entry, bias, entry->d_un.d_ptr);
}

struct elf_dynamic elf_dynamic_read(uintptr_t bias, const Elf64_Dyn *entries)
{
    struct elf_dynamic dynamic = {.bias = bias};
    for (const Elf64_Dyn *entry = entries; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            dynamic.symbols = table_address(bias, entry);
        else if (entry->d_tag == DT_STRTAB)
            dynamic.names = table_address(bias, entry);
        else if (entry->d_tag == DT_VERSYM)
            dynamic.versions = table_address(bias, entry);
        else if (entry->d_tag == DT_GNU_HASH)
            dynamic.gnu_hash = table_address(bias, entry);
        else if (entry->d_tag == DT_HASH)
            dynamic.classic_hash = table_address(bias, entry);
        else if (entry->d_tag == DT_RELA)
            dynamic.relocations = table_address(bias, entry);
        else if (entry->d_tag == DT_JMPREL)
            dynamic.plt_relocations = table_address(bias, entry);
        else if (entry->d_tag == TAG_RELR)
            dynamic.packed_relocations = table_address(bias, entry);
        else if (entry->d_tag == DT_RELASZ)
            dynamic.relocation_count = entry->d_un.d_val / sizeof(Elf64_Rela);
        else if (entry->d_tag == DT_PLTRELSZ)
            dynamic.plt_relocation_count = entry->d_un.d_val / sizeof(Elf64_Rela);
        else if (entry->d_tag == TAG_RELRSZ)
            dynamic.packed_count = entry->d_un.d_val / sizeof(uint64_t);
    }
    return dynamic.symbols && dynamic.names ? dynamic : (struct elf_dynamic){0};
}

static const uint32_t *buckets_of(const struct gnu_hash *table)
{
    return (const uint32_t *)(table->filter + table->filter_words);
}

/* A symbol's hash, with the lowest bit set if it is the last of its bucket. */
static uint32_t chain_word(const struct gnu_hash *table, uint32_t index)
{
    return buckets_of(table)[table->bucket_count + index - table->first_symbol];
}

/* The symbols that a GNU hash table covers are the last ones, in the order of their buckets. */
uint32_t elf_dynamic_symbol_count(const struct elf_dynamic *dynamic)
{
    const struct gnu_hash *table = (const void *)dynamic->gnu_hash;
    if (!table)
        return dynamic->classic_hash ? dynamic->classic_hash[1] : 0;
    uint32_t last = table->first_symbol;
    for (uint32_t i = 0; i < table->bucket_count; i++)
        last = MAX(last, buckets_of(table)[i]);
    while (!(chain_word(table, last) & 1))
        last++;
    return last + 1;
}

static bool defines(const struct elf_dynamic *dynamic, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &dynamic->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && symbol->st_value != 0 &&
           !(dynamic->versions && dynamic->versions[index] & ELF_VERSION_HIDDEN) &&
           strcmp(dynamic->names + symbol->st_name, name) == 0;
}

static uint32_t gnu_hash_of(const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    return hash;
}

static uint32_t search_gnu_hash(const struct elf_dynamic *dynamic, const char *name)
{
    uint32_t hash = gnu_hash_of(name);
    const struct gnu_hash *table = (const void *)dynamic->gnu_hash;
    uint32_t first = table->bucket_count ? buckets_of(table)[hash % table->bucket_count] : 0;
    for (uint32_t index = first; index; index++) {
        uint32_t word = chain_word(table, index);
        if ((word | 1) == (hash | 1) && defines(dynamic, index, name))
            return index;
        if (word & 1)
            break;
    }
    return 0;
}

uint32_t elf_dynamic_search(const struct elf_dynamic *dynamic, const char *name)
{
    if (dynamic->gnu_hash)
        return search_gnu_hash(dynamic, name);
    for (uint32_t index = 1, count = elf_dynamic_symbol_count(dynamic); index < count; index++)
        if (defines(dynamic, index, name))
            return index;
    return 0;
}

void *elf_dynamic_find(const struct elf_dynamic *dynamic, const char *name)
{
    uint32_t index = elf_dynamic_search(dynamic, name);
    if (!index)
        return NULL;
    const Elf64_Sym *symbol = &dynamic->symbols[index];
    void *address = (void *)(dynamic->bias + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? arch_resolve_ifunc(address) : address;
}

/* NULL if the section has no such tag, or cannot be read. */
static const void *read_table_address(struct memory_reader *reader, const struct link_map *map,
                                      int64_t tag)
{
    Elf64_Dyn entry;
    for (const Elf64_Dyn *next = map->l_ld; READ_CHECKED(reader, next, &entry) && entry.d_tag;
         next++)
        if (entry.d_tag == tag)
            return table_near(next, map->l_addr, entry.d_un.d_ptr);
    return NULL;
}

/* The indexes of the symbols that may have a name: its chain in the GNU hash table, or else all. */
static struct address_range read_candidates(struct memory_reader *reader,
                                            const struct link_map *map, const char *name)
{
    const struct gnu_hash *table = read_table_address(reader, map, DT_GNU_HASH);
    struct gnu_hash head;
    uint32_t first, word;
    if (!table) {
        const uint32_t *classic = read_table_address(reader, map, DT_HASH);
        return (struct address_range){1, classic && READ_CHECKED(reader, classic + 1, &word) ? word
                                                                                             : 0};
    }
    if (!READ_CHECKED(reader, table, &head) || !head.bucket_count)
        return (struct address_range){0};
    const uint32_t *buckets = (const uint32_t *)(table->filter + head.filter_words);
    if (!READ_CHECKED(reader, buckets + gnu_hash_of(name) % head.bucket_count, &first) || !first)
        return (struct address_range){0};
    const uint32_t *chain = buckets + head.bucket_count + (first - head.first_symbol);
    size_t length = 1;
    while (length < MAX_CHECKED_SYMBOLS && READ_CHECKED(reader, chain++, &word) && !(word & 1))
        length++;
    return (struct address_range){first, first + length};
}

uintptr_t elf_find_variable_checked(struct memory_reader *reader, const struct link_map *module,
                                    const char *name)
{
    struct link_map map;
    if (!READ_CHECKED(reader, module, &map))
        return 0;
    const Elf64_Sym *symbols = read_table_address(reader, &map, DT_SYMTAB);
    const char *names = read_table_address(reader, &map, DT_STRTAB);
    struct address_range indexes = read_candidates(reader, &map, name);
    Elf64_Sym symbol;
    for (size_t i = indexes.start; i < MIN(indexes.end, indexes.start + MAX_CHECKED_SYMBOLS) &&
                                   READ_CHECKED(reader, symbols + i, &symbol);
         i++) {
        if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
            memory_reader_has_text(reader, (uintptr_t)names + symbol.st_name, name))
            return map.l_addr + symbol.st_value;
    }
    return 0;
}

static uintptr_t find_slot(const struct elf_dynamic *dynamic, const Elf64_Rela *relocations,
                           size_t count, const char *name)
{
    while (count--)
        if (strcmp(elf_relocation_name(dynamic, &relocations[count]), name) == 0)
            return dynamic->bias + relocations[count].r_offset;
    return 0;
}

uintptr_t elf_dynamic_import_slot(const struct elf_dynamic *dynamic, const char *name)
{
    uintptr_t slot =
        find_slot(dynamic, dynamic->plt_relocations, dynamic->plt_relocation_count, name);
    return slot ? slot : find_slot(dynamic, dynamic->relocations, dynamic->relocation_count, name);
}
