/* CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md specify these formats. */
#include "analyzer/symbols/python_lines.h"

enum {
    NO_LINE_3_10 = -128,
    /* The kinds of entry in 3.11's table. Those below the first are on the same line. */
    FIRST_ONE_LINE_KIND = 10,
    KIND_NO_COLUMNS = 13,
    KIND_LONG = 14,
};

/* Pairs of a distance in bytes to the start of the next line, and the change of line. */
static int64_t line_in_3_9(struct cursor table, int64_t line, uint64_t offset)
{
    for (uint64_t start = 0; cursor_left(&table) >= 2; table.next += 2) {
        start += table.next[0];
        if (start > offset)
            break;
        line += (int8_t)table.next[1];
    }
    return line;
}

/* Pairs of a range's length in bytes, and the change of line at its start. */
static int64_t line_in_3_10(struct cursor table, int64_t line, uint64_t offset)
{
    for (uint64_t end = 0; cursor_left(&table) >= 2; table.next += 2) {
        int8_t change = (int8_t)table.next[1];
        line += change == NO_LINE_3_10 ? 0 : change;
        end += table.next[0];
        if (end > offset)
            return line;
    }
    return 0;
}

/* Six bits in each byte, lowest first. The number's lowest bit is its sign. */
static int64_t take_signed(struct cursor *table)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 36 && cursor_left(table); shift += 6) {
        uint8_t byte = *table->next++;
        value |= (uint64_t)(byte & 0x3f) << shift;
        if (!(byte & 0x40))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of an entry has its top bit set. It holds a kind and a length. */
static int64_t line_in_3_11(struct cursor table, int64_t line, uint64_t position)
{
    for (uint64_t end = 0; cursor_left(&table);) {
        uint8_t head = *table.next++;
        if (!(head & 0x80))
            continue;
        int kind = head >> 3 & 0xf;
        if (kind == KIND_NO_COLUMNS || kind == KIND_LONG)
            line += take_signed(&table);
        else if (kind >= FIRST_ONE_LINE_KIND && kind < KIND_NO_COLUMNS)
            line += kind - FIRST_ONE_LINE_KIND;
        end += (head & 7) + 1;
        if (end > position)
            return line;
    }
    return 0;
}

uint32_t python_line_at(enum dump_line_format format, struct cursor table, uint32_t first_line,
                        uint64_t position)
{
    int64_t line = format == DUMP_LINES_PYTHON_3_9 ? line_in_3_9(table, first_line, 2 * position)
                   : format == DUMP_LINES_PYTHON_3_10
                       ? line_in_3_10(table, first_line, 2 * position)
                   : format == DUMP_LINES_PYTHON_3_11 ? line_in_3_11(table, first_line, position)
                                                      : 0;
    return line > 0 && line <= UINT32_MAX ? line : 0;
}
