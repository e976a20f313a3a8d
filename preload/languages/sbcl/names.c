/* Finds the code object around an address, and prints the name in its debug information. */
#include "preload/languages/sbcl/sbcl.h"
#include "preload/sys/text.h"

enum {
    /* The low four bits of a pointer, and the low byte of an object's header. */
    LOWTAG_MASK = 15,
    LOWTAG_INSTANCE = 3,
    LOWTAG_LIST = 7,
    LOWTAG_OTHER = 15,
    WIDETAG_BIGNUM = 0x11,
    WIDETAG_SYMBOL = 0x2d,
    WIDETAG_CODE = 0x35,
    WIDETAG_VECTOR = 0x89,
    WIDETAG_BASE_STRING = 0xe1,
    WIDETAG_STRING = 0xe5,
    FORWARDED = 1, /* the first word of an object that was moved; the second has its new pointer */
    NIL = 0x50000117,
    OBJECT_ALIGNMENT = 16,

    /* Fields, in words from the start of their object. */
    CAR = 0,
    CDR = 1,
    VECTOR_LENGTH = 1,
    VECTOR_DATA = 2,
    BIGNUM_DIGITS = 1,
    SYMBOL_NAME = 5, /* with the package's id in its top bits */
    PACKAGE_NAME = 1,
    CODE_BOXED_BYTES = 1,
    CODE_DEBUG_INFO = 2,
    INFO_SOURCE = 2,
    INFO_FUNCTIONS = 3,
    SOURCE_FILE = 1,
    FUNCTION_NAME = 1,
    FUNCTION_OFFSETS = 7,
    FUNCTION_NEXT = 8,
    PACKAGE_ID_SHIFT = 48,

    MAX_CODE_BYTES = 1 << 19,
    MAX_FUNCTIONS = 4096,
    MAX_HASH_TABLE_WORDS = 16,
    MAX_NESTING = 6,
};

/* 0 if it cannot be read. */
static uint64_t field(struct memory_reader *reader, uint64_t object, size_t index)
{
    uint64_t start = object & ~(uint64_t)LOWTAG_MASK, word;
    if (!memory_reader_word(reader, start, &word))
        return 0;
    if (word == FORWARDED && memory_reader_word(reader, start + 8, &word))
        start = word & ~(uint64_t)LOWTAG_MASK;
    return memory_reader_word(reader, start + 8 * index, &word) ? word : 0;
}

static bool is_cons(uint64_t object)
{
    return (object & LOWTAG_MASK) == LOWTAG_LIST && object != NIL;
}

static bool is_instance(uint64_t object)
{
    return (object & LOWTAG_MASK) == LOWTAG_INSTANCE;
}

static uint8_t widetag(struct memory_reader *reader, uint64_t object)
{
    return (object & LOWTAG_MASK) == LOWTAG_OTHER ? field(reader, object, 0) : 0;
}

static uint64_t fixnum(uint64_t object)
{
    return object >> 1;
}

static void put(struct sbcl_text *text, const char *bytes)
{
    while (*bytes && text->length < SBCL_MAX_TEXT)
        text->bytes[text->length++] = *bytes++;
}

static bool put_string(struct memory_reader *reader, struct sbcl_text *text, uint64_t string)
{
    uint8_t kind = widetag(reader, string);
    if (kind != WIDETAG_BASE_STRING && kind != WIDETAG_STRING)
        return false;
    size_t bits = kind == WIDETAG_STRING ? 32 : 8;
    uint64_t length = fixnum(field(reader, string, VECTOR_LENGTH));
    for (size_t i = 0; i < length && text->length + MAX_UTF8_BYTES <= SBCL_MAX_TEXT; i++) {
        uint64_t word = field(reader, string, VECTOR_DATA + i * bits / 64);
        uint32_t character = word >> i * bits % 64 & ((UINT64_C(1) << bits) - 1);
        text->length = text_put_utf8(text->bytes + text->length, character) - text->bytes;
    }
    return true;
}

static bool ends_in(const struct sbcl_text *text, size_t start, const char *name)
{
    size_t length = __builtin_strlen(name);
    return text->length - start == length && !__builtin_memcmp(text->bytes + start, name, length);
}

static bool put_symbol(struct memory_reader *reader, struct sbcl_text *text, uint64_t symbol)
{
    uint64_t name = field(reader, symbol, SYMBOL_NAME), id = name >> PACKAGE_ID_SHIFT;
    uint64_t package = id < fixnum(field(reader, *sbcl.packages, VECTOR_LENGTH))
                           ? field(reader, *sbcl.packages, VECTOR_DATA + id)
                           : 0;
    size_t start = text->length;
    if (is_instance(package) && put_string(reader, text, field(reader, package, PACKAGE_NAME))) {
        bool is_keyword = ends_in(text, start, "KEYWORD");
        bool is_implied =
            ends_in(text, start, "COMMON-LISP") || ends_in(text, start, "COMMON-LISP-USER");
        if (is_keyword || is_implied)
            text->length = start;
        put(text, is_keyword ? ":" : is_implied ? "" : "::");
    }
    return put_string(reader, text, name & ((UINT64_C(1) << PACKAGE_ID_SHIFT) - 1));
}

/* A name is a symbol, a string or a list, as in (LABELS INNER :IN OUTER). Other parts show as #. */
static bool put_name(struct memory_reader *reader, struct sbcl_text *text, uint64_t name, int depth)
{
    if (widetag(reader, name) == WIDETAG_SYMBOL)
        return put_symbol(reader, text, name);
    if (name != NIL && (!is_cons(name) || depth == MAX_NESTING))
        return put_string(reader, text, name);
    put(text, "(");
    while (is_cons(name) && text->length < SBCL_MAX_TEXT) {
        if (!put_name(reader, text, field(reader, name, CAR), depth + 1))
            put(text, "#");
        name = field(reader, name, CDR);
        put(text, is_cons(name) ? " " : "");
    }
    put(text, ")");
    return true;
}

struct code {
    uintptr_t instructions;
    uint64_t debug_info;
};

/* Searches backwards for a header that covers the address. Code on a stack is never moved. */
static bool find_code(struct memory_reader *reader, uintptr_t address, struct code *code)
{
    uint64_t header;
    for (uintptr_t start = address - address % OBJECT_ALIGNMENT;
         address - start < MAX_CODE_BYTES && memory_reader_word(reader, start, &header);
         start -= OBJECT_ALIGNMENT) {
        if ((uint8_t)header != WIDETAG_CODE)
            continue;
        uint32_t boxed = field(reader, start, CODE_BOXED_BYTES);
        uint64_t info = field(reader, start, CODE_DEBUG_INFO);
        *code = (struct code){start + boxed, is_cons(info) ? field(reader, info, CAR) : info};
        if (boxed % 8 == 0 && boxed > 8 * CODE_DEBUG_INFO && code->instructions <= address &&
            is_instance(code->debug_info) && field(reader, code->debug_info, 0))
            return address - start < 8 * (header >> 32);
    }
    return false;
}

static uint64_t take_varint(uint64_t *bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0, more = 1; more; shift += 7, *bytes >>= 8) {
        value |= (*bytes & 0x7f) << shift;
        more = *bytes & 0x80;
    }
    return value;
}

/*
 * The bodies of a code object's functions are in the order of their list. After all of them come
 * their rarely run parts, in the same order.
 */
static uint64_t find_function(struct memory_reader *reader, uint64_t function, uint64_t offset)
{
    uint64_t found = function;
    bool is_rare = false;
    for (int i = 0; i < MAX_FUNCTIONS && is_instance(function); i++) {
        uint64_t packed = field(reader, function, FUNCTION_OFFSETS);
        packed = widetag(reader, packed) == WIDETAG_BIGNUM ? field(reader, packed, BIGNUM_DIGITS)
                                                           : fixnum(packed);
        uint64_t body = take_varint(&packed), rare_part = take_varint(&packed);
        is_rare |= i == 0 && offset >= rare_part;
        if ((is_rare ? rare_part : body) > offset)
            break;
        found = function;
        function = field(reader, function, FUNCTION_NEXT);
    }
    return found;
}

/* The debug information of assembler routines is a hash table from a name to (START END . INDEX).
 */
static uint64_t find_routine(struct memory_reader *reader, uint64_t table, uint64_t offset)
{
    uint64_t pairs = 0;
    for (size_t i = 1; i < MAX_HASH_TABLE_WORDS && widetag(reader, pairs) != WIDETAG_VECTOR; i++)
        pairs = field(reader, table, i);
    uint64_t length = fixnum(field(reader, pairs, VECTOR_LENGTH));
    for (size_t i = 0; i + 1 < length && i < MAX_FUNCTIONS; i += 2) {
        uint64_t range = field(reader, pairs, VECTOR_DATA + i + 1);
        if (is_cons(range) && fixnum(field(reader, range, CAR)) <= offset &&
            offset <= fixnum(field(reader, field(reader, range, CDR), CAR)))
            return field(reader, pairs, VECTOR_DATA + i);
    }
    return 0;
}

bool sbcl_describe(struct memory_reader *reader, uintptr_t address, struct sbcl_text *name,
                   struct sbcl_text *file)
{
    if (sbcl_is_trampoline(address) || sbcl_is_callback(address)) {
        put(name, sbcl_is_callback(address) ? "(callback)" : "(trampoline)");
        return true;
    }
    struct code code;
    if (!find_code(reader, address, &code))
        return false;
    uint64_t offset = address - code.instructions;
    if (sbcl_is_assembler_routine(address))
        return put_name(reader, name, find_routine(reader, code.debug_info, offset), 0);
    /* The range of a local function begins only after its first instruction. */
    uint8_t bytes[sizeof(sbcl_function_entry)] = {0};
    memory_reader_copy(reader, address, sizeof(bytes), bytes);
    if (__builtin_memcmp(bytes, sbcl_function_entry, sizeof(bytes)) == 0)
        offset += sizeof(bytes);
    uint64_t function =
        find_function(reader, field(reader, code.debug_info, INFO_FUNCTIONS), offset);
    uint64_t source = field(reader, code.debug_info, INFO_SOURCE);
    if (is_instance(source))
        put_string(reader, file, field(reader, source, SOURCE_FILE));
    return is_instance(function) &&
           put_name(reader, name, field(reader, function, FUNCTION_NAME), 0);
}
