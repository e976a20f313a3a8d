#include "preload/unwind/rules/tables.h"

#include <libunwind.h>

#include "preload/sys/loader.h"
#include "preload/unwind/rules/jit_objects.h"
#include "preload/unwind/rules/signing_filter.h"
#include "preload/unwind/rules/symbolic.h"

enum {
    /* This ends a table that loops, in a few milliseconds. */
    MAX_READS = 1 << 17,
    /* The DW_EH_PE_ encodings that linkers use in .eh_frame_hdr. */
    ENCODING_SIZE_MASK = 0x07,
    ENCODING_FOUR_BYTES = 0x03,
    ENCODING_INDEX = 0x3b,
};

struct index_header {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t eh_frame;
    uint32_t count;
};

/* One call of libunwind, on the registers of a real `frame` or on tags of `symbols`. */
struct query {
    struct memory_reader *reader;
    uintptr_t address;
    const struct unwind_registers *frame;
    struct symbolic_table *symbols;
    uint32_t reads;
    uint64_t last_address, last_word; /* it reads each word once for each of its bytes */
    bool covered, root;
    struct signing_filter filter;
    struct unwind_registers caller;
    unw_proc_info_t function;
};

/* An index of one entry, for the FDE at the index's base. It matches every address. */
static const _Alignas(8) int32_t single_entry[2] = {INT32_MIN, 0};

static unw_addr_space_t space;
static struct {
    __typeof__(unw_create_addr_space) *create_addr_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                     unw_proc_info_t *, int, void *);
} libunwind;

/*
 * libunwind computes with numbers, so each symbolic value is passed as a tag: an odd number far
 * from every address and from sums of other tags. A tag stays recognisable if whole words are added
 * to it, and after no other operation.
 */
static uint64_t tag_of(struct symbolic value)
{
    uint64_t spread = (value.symbol + 1) * HASH_MULTIPLIER;
    return (spread | 1ULL << 62 | 1) + value.offset;
}

static struct symbolic symbolic_of(const struct symbolic_table *symbols, uint64_t tag)
{
    for (uint32_t symbol = 0; symbol < SYMBOL_FIRST_DERIVED + symbols->count; symbol++) {
        int64_t offset = (int64_t)(tag - tag_of((struct symbolic){symbol, 0}));
        if (offset == (int32_t)offset && offset % 8 == 0)
            return (struct symbolic){symbol, (int32_t)offset};
    }
    return SYMBOLIC_UNKNOWN;
}

static int access_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)unused;
    struct query *query = argument;
    if (write || !address || ++query->reads > MAX_READS)
        return -UNW_EINVAL;
    if (query->symbols && address >> 56) {
        *value = tag_of(symbolic_load(query->symbols, symbolic_of(query->symbols, address)));
        return 0;
    }
    if (address != query->last_address) {
        if (!memory_reader_word(query->reader, address, &query->last_word))
            return -UNW_EINVAL;
        if (ARCH_CFI_SIGNING_OPCODE != 0)
            query->last_word =
                signing_filter_word(&query->filter, query->reader, address, query->last_word);
    }
    query->last_address = address;
    *value = query->last_word;
    return 0;
}

static int access_register(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    (void)unused;
    const struct query *query = argument;
    if (write || number < 0 || number >= UNWIND_REGISTER_COUNT)
        return -UNW_EBADREG;
    if (number == UNWIND_PC)
        *value = query->address;
    else if (query->symbols)
        *value = tag_of((struct symbolic){number, 0});
    else if (register_is_known(query->frame, number))
        *value = query->frame->value[number];
    else
        return -UNW_EBADREG;
    return 0;
}

/*
 * The address of the index's last entry at or before `offset`, or 0. libunwind would read the
 * entries on its way byte by byte.
 */
static uintptr_t find_entry(struct memory_reader *reader, uintptr_t entry, uint32_t count,
                            int64_t offset)
{
    for (uint32_t half; (half = count / 2); count -= half) {
        uint64_t start_and_fde;
        if (!memory_reader_word(reader, entry + half * sizeof(start_and_fde), &start_and_fde))
            return 0;
        entry += (int32_t)start_and_fde <= offset ? half * sizeof(start_and_fde) : 0;
    }
    return count ? entry : 0;
}

static void start_filter(struct query *query, uintptr_t index, uintptr_t entry)
{
    int32_t start_and_fde[2] = {0};
    memory_reader_copy(query->reader, entry, sizeof(start_and_fde), start_and_fde);
    signing_filter_init(&query->filter, query->reader, index + start_and_fde[1],
                        index + start_and_fde[0]);
}

/* Generated code has no index, but few functions in each object, so each FDE is tried. */
static bool find_generated_function(struct query *query, uintptr_t address,
                                    unw_proc_info_t *function, int need_unwind_info)
{
    const struct jit_object *object = jit_objects_find(query->reader, address);
    if (!object)
        return false;
    unw_dyn_info_t table = {
        .start_ip = object->code.start,
        .end_ip = object->code.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.table_len = 1, .table_data = (uintptr_t)single_entry},
    };
    struct {
        uint32_t length, cie_distance;
    } entry;
    for (uintptr_t fde = object->eh_frame.start;
         fde < object->eh_frame.end && query->reads <= MAX_READS &&
         memory_reader_copy(query->reader, fde, sizeof(entry), &entry) == sizeof(entry) &&
         entry.length;
         fde += sizeof(entry.length) + entry.length) {
        table.u.rti.segbase = fde;
        if (!entry.cie_distance ||
            libunwind.dwarf_search_unwind_table(space, address, &table, function, false, query) < 0)
            continue;
        if (!need_unwind_info)
            return true;
        if (ARCH_CFI_SIGNING_OPCODE != 0)
            signing_filter_init(&query->filter, query->reader, fde, function->start_ip);
        return libunwind.dwarf_search_unwind_table(space, address, &table, function, true, query) >=
               0;
    }
    return false;
}

static int accept_function(struct query *query, const unw_proc_info_t *function)
{
    query->covered = true;
    query->function = *function;
    return 0;
}

/* On any error but UNW_ESTOPUNWIND, libunwind may guess a caller and succeed. */
static int find_function(unw_addr_space_t unused, unw_word_t address, unw_proc_info_t *function,
                         int need_unwind_info, void *argument)
{
    (void)unused;
    struct query *query = argument;
    struct loaded_module module;
    struct index_header header;
    if (!loader_find_module(address, &module))
        return find_generated_function(query, address, function, need_unwind_info)
                   ? accept_function(query, function)
                   : -UNW_ESTOPUNWIND;
    uintptr_t index = loader_eh_frame_hdr(query->reader, &module);
    if (memory_reader_copy(query->reader, index, sizeof(header), &header) != sizeof(header) ||
        header.version != 1 || header.entry_encoding != ENCODING_INDEX ||
        header.count_encoding != ENCODING_FOUR_BYTES ||
        (header.pointer_encoding & ENCODING_SIZE_MASK) != ENCODING_FOUR_BYTES)
        return -UNW_ESTOPUNWIND;
    uintptr_t entry =
        find_entry(query->reader, index + sizeof(header), header.count, (int64_t)(address - index));
    if (ARCH_CFI_SIGNING_OPCODE != 0 && entry && need_unwind_info)
        start_filter(query, index, entry);
    unw_dyn_info_t table = {
        .start_ip = module.range.start,
        .end_ip = module.range.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = index, .table_len = 1, .table_data = entry},
    };
    if (!entry || libunwind.dwarf_search_unwind_table(space, address, &table, function,
                                                      need_unwind_info, query) < 0)
        return -UNW_ESTOPUNWIND;
    return accept_function(query, function);
}

static void release_function(unw_addr_space_t unused, unw_proc_info_t *function, void *argument)
{
    (void)unused, (void)function, (void)argument;
}

static int find_registered_code(unw_addr_space_t unused, unw_word_t *list, void *argument)
{
    (void)unused, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

static bool create_space(void *unused)
{
    (void)unused;
    unw_accessors_t accessors = {
        .find_proc_info = find_function,
        .put_unwind_info = release_function,
        .get_dyn_info_list_addr = find_registered_code,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    space = libunwind.create_addr_space(&accessors, 0);
    return space && libunwind.set_caching_policy(space, UNW_CACHE_NONE) == 0;
}

static bool prepare(void)
{
#define FIND(name) \
    (libunwind.name = private_library_find(&tables_library, ARCH_LIBUNWIND_PREFIX #name))
    return FIND(create_addr_space) && FIND(set_caching_policy) && FIND(init_remote) && FIND(step) &&
           FIND(get_reg) && FIND(dwarf_search_unwind_table) &&
           private_library_call(&tables_library, create_space, NULL);
#undef FIND
}

extern HIDDEN const struct embedded_image libunwind_image;
struct private_library tables_library = {
    .name = "libunwind", .image = &libunwind_image, .prepare = prepare};

/*
 * If a table cannot be evaluated, libunwind takes the link register for the return address. Only
 * then does it change the register that is numbered as the PC.
 */
static bool has_guessed(unw_cursor_t *cursor, const struct query *query)
{
    unw_word_t pc;
    return ARCH_HAS_LINK_REGISTER &&
           (libunwind.get_reg(cursor, UNWIND_PC, &pc) != 0 || pc != query->address);
}

static bool step(void *argument)
{
    struct query *query = argument;
    unw_cursor_t cursor;
    if (libunwind.init_remote(&cursor, space, query) < 0)
        return false;
    int result = libunwind.step(&cursor);
    query->root = result == 0 && query->covered;
    if (result <= 0 || has_guessed(&cursor, query))
        return false;
    query->caller.after_call = true;
    for (int number = 0; number < UNWIND_REGISTER_COUNT; number++)
        if (ARCH_CALL_PRESERVED >> number & 1 &&
            libunwind.get_reg(&cursor, number == UNWIND_PC ? UNW_REG_IP : number,
                              &query->caller.value[number]) == 0)
            query->caller.known |= REGISTER_BIT(number);
    return register_is_known(&query->caller, UNWIND_PC);
}

/*
 * On aarch64 the PLT pushes two words before it enters glibc's lazy resolver, whose table does not
 * count them. That puts the return address above the CFA, where no right table has it.
 */
static bool omits_pushed_pair(const struct rule *rule)
{
    struct rule_slot slot = rule->slots[RULE_SLOT_PC];
    return slot.place == RULE_AT_CFA && slot.words == 1 && rule->base == UNWIND_SP &&
           !(rule->flags & RULE_INDIRECT) && ARCH_HAS_LINK_REGISTER;
}

uintptr_t tables_rule(struct memory_reader *reader, uintptr_t address, struct rule *rule)
{
    struct symbolic_table symbols;
    symbols.count = 0;
    struct query query = {.reader = reader, .address = address, .symbols = &symbols};
    if (!tables_library.usable || !private_library_call(&tables_library, step, &query)) {
        *rule = (struct rule){.kind = query.root ? RULE_ROOT : RULE_NONE};
        return query.function.start_ip;
    }
    struct symbolic values[RULE_SLOTS];
    for (int i = 0; i < RULE_SLOTS; i++)
        values[i] = symbolic_of(&symbols, query.caller.value[rule_registers[i]]);
    struct symbolic cfa = symbolic_of(&symbols, query.caller.value[UNWIND_SP]);
    bool is_plain = symbolic_to_rule(&symbols, cfa, values, rule);
    if (is_plain && omits_pushed_pair(rule)) {
        cfa.offset += 2 * sizeof(uint64_t);
        is_plain = symbolic_to_rule(&symbols, cfa, values, rule);
    }
    if (!is_plain)
        *rule = (struct rule){.kind = RULE_EXPRESSION};
    return query.function.start_ip;
}

bool tables_evaluate(struct memory_reader *reader, const struct unwind_registers *frame,
                     struct unwind_registers *caller)
{
    struct query query = {
        .reader = reader,
        .address = frame->value[UNWIND_PC] - frame->after_call,
        .frame = frame,
    };
    bool found = private_library_call(&tables_library, step, &query);
    *caller = query.caller;
    caller->value[UNWIND_PC] = arch_strip_signature(caller->value[UNWIND_PC]);
    return found;
}

static bool look_up(void *argument)
{
    struct query *query = argument;
    return find_function(space, query->address, &query->function, false, query) == 0;
}

bool tables_function(struct memory_reader *reader, uintptr_t address, uintptr_t *start,
                     uintptr_t *end)
{
    struct query query = {.reader = reader, .address = address};
    bool found = tables_library.usable && private_library_call(&tables_library, look_up, &query);
    *start = query.function.start_ip;
    *end = query.function.end_ip;
    return found;
}
