#include "analyzer/symbols/symbol_table.h"

#include "analyzer/base/hash.h"
#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/unwind_bounds.h"

/* Leads from the stem of a less public name to the most public symbol at its address. */
struct alias {
    const struct symbol *symbol;
    UT_hash_handle hh;
};

enum {
    VERSION_HIDDEN = 0x8000
};

/* A hash table of 1 + the index of each symbol. A chain is in the order of the symbols. */
struct name_index {
    uint32_t *buckets;
    uint32_t *next;
    unsigned bits;
};

static bool is_function(const struct elf_file *file, const Elf64_Sym *entry, const char *name)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || !name[0] ||
        !range_index_find(&file->code, entry->st_value, NULL))
        return false;
    /* Assembly often leaves out the type. On aarch64, $x and $d only mark code and data. */
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && name[0] != '.' && name[0] != '$');
}

void symbol_table_add(struct symbol_table *table, struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_find(file, name);
    if (!section)
        return;
    bool is_dynamic = section->header.sh_type == SHT_DYNSYM;
    struct cursor strings = elf_file_linked(file, section);
    struct cursor versions = is_dynamic ? elf_file_read(file, ".gnu.version") : (struct cursor){0};
    const char *unit = NULL;
    uint32_t unit_number = 0;
    Elf64_Sym entry;
    for (struct cursor rest = section->stored; cursor_copy(&rest, &entry, sizeof(entry));) {
        bool is_hidden = cursor_fixed(&versions, 2) & VERSION_HIDDEN;
        const char *text = cursor_string_at(strings, entry.st_name);
        file->is_damaged |= entry.st_name >= cursor_left(&strings);
        if (ELF64_ST_TYPE(entry.st_info) == STT_FILE) {
            unit = text[0] ? text : NULL;
            unit_number++;
        }
        if (!is_function(file, &entry, text))
            continue;
        bool is_local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL;
        const char *version = strchr(text, '@');
        *ARRAY_PUSH(table->symbols, table->count, table->capacity) = (struct symbol){
            .name = text,
            .unit = is_local ? unit : NULL,
            .unit_number = is_local && unit ? unit_number : 0,
            .start = entry.st_value,
            .size = entry.st_size,
            .type = ELF64_ST_TYPE(entry.st_info),
            .is_local = is_local,
            .is_weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK,
            .is_old_version = is_hidden || (version && version[1] != '@'),
        };
        table->is_complete |= !is_dynamic;
    }
}

void symbol_table_follow_jumps(struct symbol_table *table, const struct arch *arch,
                               const struct elf_file *file)
{
    for (size_t i = 0, count = table->count; i < count; i++) {
        struct symbol symbol = table->symbols[i];
        uint64_t address = symbol.start;
        struct operation first = {0};
        if (arch->decode(elf_file_at(file, address), address, &first) && first.is_landing_pad) {
            address += first.length;
            arch->decode(elf_file_at(file, address), address, &first);
        }
        struct address_range range;
        if (first.opcode == OP_JUMP && unwind_bounds_find(file, first.target, &range) &&
            range.start == first.target) {
            symbol.start = range.start;
            symbol.size = range.end - range.start;
            *ARRAY_PUSH(table->symbols, table->count, table->capacity) = symbol;
        }
    }
}

/* Lower is more public. */
static unsigned privacy_rank(const struct symbol *symbol)
{
    size_t underscores = is_mangled(symbol->name) ? 0 : strspn(symbol->name, "_");
    return (symbol->size == 0) << 8 | (symbol->type == STT_NOTYPE) << 7 | symbol->is_local << 6 |
           (underscores < 7 ? underscores : 7) << 1 | symbol->is_old_version;
}

static bool is_preferred(const struct symbol *a, const struct symbol *b)
{
    unsigned a_rank = privacy_rank(a), b_rank = privacy_rank(b);
    if (a_rank != b_rank)
        return a_rank < b_rank;
    size_t a_length = symbol_stem_length(a->name), b_length = symbol_stem_length(b->name);
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

static void add_alias(struct symbol_table *table, const char *name, const struct symbol *symbol)
{
    size_t length = symbol_stem_length(name);
    struct alias *alias;
    HASH_FIND(hh, table->aliases, name, length, alias);
    /* The alias of a piece says nothing of the whole function. */
    if (alias || name[length] == '.')
        return;
    alias = xcalloc(1, sizeof(*alias));
    alias->symbol = symbol;
    HASH_ADD_KEYPTR(hh, table->aliases, name, length, alias);
}

/* Gives the index one entry for each address. */
static void merge_aliases(struct symbol_table *table)
{
    struct range_entry *entries = table->index.entries;
    size_t kept = 0;
    for (size_t first = 0, end; first < table->index.count; first = end) {
        struct range_entry best = entries[first];
        for (end = first + 1; end < table->index.count && entries[end].start == best.start; end++) {
            if (is_preferred(&table->symbols[entries[end].value], &table->symbols[best.value]))
                best = entries[end];
        }
        struct symbol *public = &table->symbols[best.value];
        for (size_t i = first; i < end; i++) {
            struct symbol *symbol = &table->symbols[entries[i].value];
            if (symbol == public)
                continue;
            symbol->next_at_address = public->next_at_address;
            public->next_at_address = symbol;
            if (privacy_rank(symbol) > privacy_rank(public))
                add_alias(table, symbol->name, public);
        }
        best.reach = entries[end - 1].reach;
        entries[kept++] = best;
    }
    table->index.count = kept;
}

void symbol_table_sort(struct symbol_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct symbol *symbol = &table->symbols[i];
        range_index_add(&table->index, symbol->start, symbol->start + symbol->size, i);
    }
    range_index_sort(&table->index);
    merge_aliases(table);
    table->by_name = xcalloc(1, sizeof(*table->by_name));
}

void symbol_table_deinit(struct symbol_table *table)
{
    HASH_DESTROY(table->aliases, free);
    if (table->by_name) {
        free(table->by_name->buckets);
        free(table->by_name->next);
    }
    free(table->by_name);
    range_index_deinit(&table->index);
    free(table->symbols);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct range_entry *entry = range_index_find(&table->index, address, NULL);
    return entry ? &table->symbols[entry->value] : NULL;
}

const struct symbol *symbol_table_narrow(const struct symbol_table *table, uint64_t address,
                                         struct address_range *range)
{
    size_t rank = range_index_rank(&table->index, address);
    if (rank < table->index.count && table->index.entries[rank].start < range->end)
        range->end = table->index.entries[rank].start;
    if (rank == 0 || table->index.entries[rank - 1].end < range->start)
        return NULL;
    const struct range_entry *before = &table->index.entries[rank - 1];
    range->start = before->end;
    return before->start == before->end ? &table->symbols[before->value] : NULL;
}

const struct symbol *symbol_table_alias(const struct symbol_table *table, const char *name)
{
    struct alias *alias;
    HASH_FIND_STR(table->aliases, name, alias);
    return alias ? alias->symbol : NULL;
}

/* Without its version. */
static size_t name_length(const char *name)
{
    return strchrnul(name, '@') - name;
}

static uint32_t *bucket_of(const struct name_index *index, const char *name)
{
    const uint64_t multiplier = 0x9e3779b97f4a7c15;
    uint64_t hash = 0, word;
    size_t length = name_length(name);
    for (; length >= sizeof(word); name += sizeof(word), length -= sizeof(word)) {
        memcpy(&word, name, sizeof(word));
        hash = (hash ^ hash >> 32 ^ word) * multiplier;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (uint8_t)*name++;
    return &index->buckets[(hash ^ hash >> 32 ^ word) * multiplier >> (64 - index->bits)];
}

static void index_names(const struct symbol_table *table)
{
    struct name_index *index = table->by_name;
    index->bits = 64 - __builtin_clzll(table->count | 1);
    index->buckets = xcalloc((size_t)1 << index->bits, sizeof(*index->buckets));
    index->next = xcalloc(table->count, sizeof(*index->next));
    for (size_t i = table->count; i-- > 0;) {
        uint32_t *bucket = bucket_of(index, table->symbols[i].name);
        index->next[i] = *bucket;
        *bucket = i + 1;
    }
}

/* The next symbol of a name, of any version, or NULL. `previous` is NULL for the first. */
static const struct symbol *next_named(const struct symbol_table *table, const char *name,
                                       const struct symbol *previous)
{
    const struct name_index *index = table->by_name;
    if (!index->buckets)
        index_names(table);
    size_t length = name_length(name);
    uint32_t number = previous ? index->next[previous - table->symbols] : *bucket_of(index, name);
    for (; number; number = index->next[number - 1]) {
        const struct symbol *symbol = &table->symbols[number - 1];
        if (name_length(symbol->name) == length && memcmp(symbol->name, name, length) == 0)
            return symbol;
    }
    return NULL;
}

const struct symbol *symbol_table_unique(const struct symbol_table *table, const char *name)
{
    const struct symbol *found = NULL;
    for (const struct symbol *symbol = NULL; (symbol = next_named(table, name, symbol));) {
        if (symbol->is_old_version)
            continue;
        if (found && found->start != symbol->start)
            return NULL;
        found = symbol;
    }
    return found;
}

const struct symbol *symbol_table_named(const struct symbol_table *table, const char *name,
                                        uint32_t unit_number)
{
    const struct symbol *found = NULL;
    for (const struct symbol *symbol = NULL; (symbol = next_named(table, name, symbol));) {
        if (symbol->unit_number == unit_number)
            return symbol;
        if (symbol->unit_number == 0 || unit_number == 0)
            found = symbol;
    }
    return found;
}

const struct symbol *symbol_table_whole(const struct symbol_table *table,
                                        const struct symbol *piece)
{
    size_t length = symbol_stem_length(piece->name);
    if (piece->name[length] != '.')
        return piece;
    AUTO_FREE char *stem = xstrndup(piece->name, length);
    const struct symbol *whole = symbol_table_named(table, stem, piece->unit_number);
    if (!whole && strstr(piece->name, ".cold"))
        whole = symbol_table_other_half(table, piece);
    const struct symbol *public = whole ? symbol_table_find(table, whole->start) : NULL;
    return public ? public : piece;
}

const struct symbol *symbol_table_other_half(const struct symbol_table *table,
                                             const struct symbol *symbol)
{
    const char *cold = strstr(symbol->name, ".cold");
    AUTO_FREE char *name =
        cold ? xstrndup(symbol->name, cold - symbol->name) : xasprintf("%s.cold", symbol->name);
    return symbol_table_named(table, name, symbol->unit_number);
}
