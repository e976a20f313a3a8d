#include "analyzer/base/text.h"

#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "analyzer/base/alloc.h"

#define ELLIPSIS "..."

size_t utf8_decode(const char *text, uint32_t *character)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

bool character_is_control(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

char *text_escaped(const char *text)
{
    char *escaped = xmalloc(strlen(text) * 4 + 1);
    char *end = escaped;
    while (*text) {
        uint32_t character;
        size_t length = utf8_decode(text, &character);
        if (length > 0 && !character_is_control(character))
            end = mempcpy(end, text, length);
        else if (character == '\n' || character == '\t')
            end = mempcpy(end, character == '\n' ? "\\n" : "\\t", 2);
        else
            end += sprintf(end, length > 1 ? "\\u%04x" : "\\x%02x", character);
        text += length ? length : 1;
    }
    *end = '\0';
    return xreallocarray(escaped, end - escaped + 1, 1);
}

void text_print(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    bool ends_line = length > 0 && format[strlen(format) - 1] == '\n';
    if (ends_line)
        text[length - 1] = '\0';
    AUTO_FREE char *escaped = text_escaped(text);
    fprintf(out, "%s%s", escaped, ends_line ? "\n" : "");
}

/* The user's locale may be "C" while the terminal shows UTF-8, so it is not asked. */
static size_t character_width(uint32_t character)
{
    static locale_t utf8;
    if (character < 0x300)
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    int width = wcwidth((wchar_t)character);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

/* Steps over one character, and returns its width. */
static size_t advance(const char **text)
{
    uint32_t character;
    size_t length = utf8_decode(*text, &character);
    *text += length ? length : 1;
    return character_width(character);
}

size_t text_width(const char *escaped)
{
    size_t width = 0;
    while (*escaped)
        width += advance(&escaped);
    return width;
}

char *text_fit(const char *escaped, size_t width, enum text_cut cut)
{
    size_t remaining = text_width(escaped);
    if (remaining <= width)
        return xstrdup(escaped);
    if (width <= strlen(ELLIPSIS))
        return xstrndup(ELLIPSIS, width);

    size_t room = width - strlen(ELLIPSIS);
    size_t head_room = cut == TEXT_CUT_END ? room : cut == TEXT_CUT_MIDDLE ? (room + 1) / 2 : 0;
    const char *head_end = escaped;
    for (const char *next = escaped; *next; head_end = next) {
        size_t step = advance(&next);
        if (step > head_room)
            break;
        head_room -= step;
        room -= step;
        remaining -= step;
    }
    const char *tail = head_end;
    while (*tail && (remaining > room || cut == TEXT_CUT_END))
        remaining -= advance(&tail);
    return xasprintf("%.*s" ELLIPSIS "%s", (int)(head_end - escaped), escaped, tail);
}

/* Breaks a word that is longer than a line. */
static void print_word(FILE *out, const char *word, size_t column, size_t width, size_t *position)
{
    for (const char *next = word; *word; word = next) {
        size_t step = advance(&next);
        if (*position > column && *position + step > width) {
            fprintf(out, "\n%*s", (int)column, "");
            *position = column;
        }
        fwrite(word, 1, next - word, out);
        *position += step;
    }
}

void text_wrap(FILE *out, const char *text, size_t column, size_t width)
{
    AUTO_FREE char *escaped = text_escaped(text);
    size_t position = column;
    char *rest = escaped;
    for (const char *word; (word = strsep(&rest, " "));) {
        size_t length = text_width(word);
        if (position > column && position + 1 + length > width) {
            fprintf(out, "\n%*s", (int)column, "");
            position = column;
        } else if (position > column) {
            fputc(' ', out);
            position++;
        }
        print_word(out, word, column, width, &position);
    }
}

void text_print_wrapped(FILE *out, const char *text, size_t column, size_t width)
{
    text_wrap(out, text, column, width);
    fputc('\n', out);
}

static bool needs_quotes(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789%+,-./:=@_";
    return word[0] == '\0' || word[strspn(word, plain)] != '\0';
}

char *text_shell_quoted(const char *word)
{
    if (!needs_quotes(word))
        return xstrdup(word);
    AUTO_FREE char *escaped = text_escaped(word);
    /* Only $'...' can spell a control code. */
    bool escapes = strcmp(escaped, word) != 0;
    char *quoted = xmalloc(strlen(word) * 4 + sizeof("$''"));
    char *end = stpcpy(quoted, escapes ? "$'" : "'");
    for (const unsigned char *c = (const unsigned char *)word; *c; c++) {
        if (escapes && (*c < 0x20 || *c >= 0x7f || *c == '\'' || *c == '\\'))
            end += sprintf(end, "\\x%02x", *c);
        else if (*c == '\'')
            end = stpcpy(end, "'\\''");
        else
            *end++ = (char)*c;
    }
    stpcpy(end, "'");
    return quoted;
}
