/* A perf map has one line for each function: its start and size in hex, and its name. */
#include <ctype.h>

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/jit_table.h"

static bool read_hex(char **text, uint64_t *number)
{
    char *start = *text + strspn(*text, " \t");
    *number = strtoull(start, text, 16);
    return isxdigit((unsigned char)start[0]) && (**text == ' ' || **text == '\t');
}

static bool read_line(char *text, struct jit_table *table)
{
    text[strcspn(text, "\r")] = '\0';
    struct jit_version version = {0};
    if (!read_hex(&text, &version.address) || !read_hex(&text, &version.size))
        return false;
    text += strspn(text, " \t");
    if (!text[0] || version.address + version.size < version.address)
        return false;
    version.label = xstrdup(text);
    *ARRAY_PUSH(table->versions, table->count, table->capacity) = version;
    return true;
}

size_t perf_map_read(struct cursor text, struct jit_table *table)
{
    size_t damage = SIZE_MAX;
    for (const struct cursor whole = text; cursor_left(&text) > 0;) {
        size_t offset = cursor_left(&whole) - cursor_left(&text);
        const uint8_t *end = memchr(text.next, '\n', cursor_left(&text));
        size_t length = end ? (size_t)(end - text.next) : cursor_left(&text);
        AUTO_FREE char *line = xstrndup((const char *)text.next, length);
        cursor_take(&text, length + (end != NULL));
        if (length > 0 && !read_line(line, table) && damage == SIZE_MAX)
            damage = offset;
    }
    return damage;
}
