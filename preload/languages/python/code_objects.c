/*
 * Describes each code object to the dump once. A code object's address is reused after it is freed,
 * so the type's deallocator is wrapped. A known address is then a live object, and is not read.
 */
#include "preload/dump/script_code.h"

#include "preload/languages/python/python.h"
#include "preload/sys/text.h"
#include <stdatomic.h>

enum {
    MAX_CHARACTERS = 1024,
    LINE_BYTES_IN_RECORD = 8192,
    MAX_LINE_BYTES = 1 << 22,
};

static void (*next_dealloc)(void *code);
static _Atomic uint64_t freed_count;

static void dealloc(void *code)
{
    /* Acquire: the interpreter found this function by a plain load, and `next_dealloc` is older. */
    atomic_thread_fence(memory_order_acquire);
    freed_count++;
    script_code_forget((uintptr_t)code);
    next_dealloc(code);
}

void python_watch_code_objects(void)
{
    _Atomic(__typeof__(next_dealloc)) *slot = (void *)(python.code_type + TYPE_DEALLOC);
    next_dealloc = *slot;
    *slot = dealloc;
}

bool python_is_still_loaded(struct memory_reader *reader)
{
    return python_read(reader, python.code_type + TYPE_DEALLOC) == (uintptr_t)dealloc;
}

static bool has_type(struct memory_reader *reader, uintptr_t object, uintptr_t type)
{
    return object % 8 == 0 && python_read(reader, object + OBJECT_TYPE) == type;
}

/* A freed object keeps its type, but has 0 or a pointer in place of its count of references. */
static bool is_live_code(struct memory_reader *reader, uintptr_t code)
{
    uint64_t references = python_read(reader, code + OBJECT_REFERENCES);
    /* 3.14 keeps flags in the top 16 bits. */
    return has_type(reader, code, python.code_type) && (uint32_t)references &&
           !(uint16_t)(references >> 32);
}

static uint8_t *encode_utf8(uint8_t *out, uint32_t character)
{
    /* Python decodes each byte of a file name that is not UTF-8 to one of these surrogates. */
    if (character < 0xdc80 || character > 0xdcff)
        return text_put_utf8(out, character);
    *out = character;
    return out + 1;
}

/* Converts a str to UTF-8, in a buffer for MAX_CHARACTERS. Empty if it cannot be read. */
static struct dump_bytes read_string(struct memory_reader *reader, uintptr_t string,
                                     uint8_t *buffer)
{
    uint32_t state = python_read(reader, string + STRING_STATE);
    size_t width = state >> STRING_KIND_SHIFT & 7;
    if (!has_type(reader, string, python.string_type) || !(state & STRING_IS_COMPACT) ||
        (width != 1 && width != 2 && width != 4))
        return (struct dump_bytes){buffer, 0};
    uintptr_t data =
        string + (state & STRING_IS_ASCII ? python.layout.ascii_data : python.layout.compact_data);
    size_t length = python_read(reader, string + OBJECT_LENGTH);
    uint64_t mask = (UINT64_C(1) << 8 * width) - 1;
    uint8_t *out = buffer;
    for (size_t i = 0; i < MIN(length, MAX_CHARACTERS); i++)
        out = encode_utf8(out, python_read(reader, data + i * width) & mask);
    return (struct dump_bytes){buffer, out - buffer};
}

static enum dump_line_format line_format(void)
{
    return python.layout.minor == 9    ? DUMP_LINES_PYTHON_3_9
           : python.layout.minor == 10 ? DUMP_LINES_PYTHON_3_10
                                       : DUMP_LINES_PYTHON_3_11;
}

/* A long line table continues in further records. */
static bool write_with_lines(struct memory_reader *reader, struct writer *writer,
                             struct script_code_record record, uintptr_t table)
{
    uint8_t lines[LINE_BYTES_IN_RECORD];
    size_t size =
        has_type(reader, table, python.bytes_type) ? python_read(reader, table + OBJECT_LENGTH) : 0;
    size_t left = MIN(size, MAX_LINE_BYTES);
    for (uintptr_t next = table + BYTES_DATA;; next += sizeof(lines), left -= sizeof(lines)) {
        record.lines = (struct dump_bytes){
            lines, memory_reader_copy(reader, next, MIN(left, sizeof(lines)), lines)};
        if (!writer_put(writer, DUMP_SCRIPT_CODE, &record))
            return false;
        if (record.lines.length < sizeof(lines))
            return true;
        record = (struct script_code_record){.id = record.id};
    }
}

static NOINLINE uint32_t describe(struct memory_reader *reader, struct writer *writer,
                                  uintptr_t code)
{
    uint64_t freed_before = freed_count;
    if (!is_live_code(reader, code))
        return 0;
    uintptr_t name = python_read(reader, code + python.code_name);
    uintptr_t file = python_read(reader, code + python.code_file);
    uint32_t first_line = python_read(reader, code + python.code_first_line);
    /* The interpreter's own stub, below a call of __init__. */
    if (first_line == 0 && name == file)
        return 0;

    uint8_t texts[2][MAX_CHARACTERS * MAX_UTF8_BYTES];
    struct script_code_record record = {
        .id = script_code_id_for(code),
        .language = DUMP_LANGUAGE_PYTHON,
        .first_line = first_line,
        .line_format = line_format(),
        .name = read_string(reader, name, texts[0]),
        .file = read_string(reader, file, texts[1]),
    };
    if (!record.id ||
        !write_with_lines(reader, writer, record, python_read(reader, code + python.code_lines)))
        return 0;
    script_code_remember(code, record.id);
    /* Without the GIL, this object may have been freed meanwhile. */
    if (freed_count != freed_before)
        script_code_forget(code);
    return record.id;
}

uint32_t python_code_id(struct memory_reader *reader, struct writer *writer, uintptr_t code)
{
    uint32_t id = script_code_find(code);
    return id ? id : describe(reader, writer, code);
}
