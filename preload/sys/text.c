#include "preload/sys/text.h"

#include <stdbool.h>
#include <string.h>

#include "preload/common/compiler.h"

struct output {
    char *cursor;
    char *limit;
};

static void put_bytes(struct output *output, const char *bytes, size_t length)
{
    length = MIN(length, (size_t)(output->limit - output->cursor));
    memcpy(output->cursor, bytes, length);
    output->cursor += length;
}

static void put_number(struct output *output, uint64_t number, unsigned base, size_t least_digits)
{
    char digits[20];
    size_t first = sizeof(digits);
    while (number || sizeof(digits) - first < least_digits) {
        digits[--first] = "0123456789abcdef"[number % base];
        number /= base;
    }
    put_bytes(output, digits + first, sizeof(digits) - first);
}

static bool take(const char **format, const char *prefix)
{
    size_t length = strlen(prefix);
    if (strncmp(*format, prefix, length) != 0)
        return false;
    *format += length;
    return true;
}

size_t text_format_list(char *buffer, size_t size, const char *format, va_list arguments)
{
    struct output output = {buffer, buffer + size - 1};
    while (*format) {
        if (*format != '%') {
            put_bytes(&output, format++, 1);
        } else if (take(&format, "%s")) {
            const char *text = va_arg(arguments, const char *);
            put_bytes(&output, text, strlen(text));
        } else if (take(&format, "%.*s")) {
            size_t limit = va_arg(arguments, int);
            const char *text = va_arg(arguments, const char *);
            put_bytes(&output, text, strnlen(text, limit));
        } else if (take(&format, "%u")) {
            put_number(&output, va_arg(arguments, unsigned), 10, 1);
        } else if (take(&format, "%02u")) {
            put_number(&output, va_arg(arguments, unsigned), 10, 2);
        } else if (take(&format, "%lu")) {
            put_number(&output, va_arg(arguments, unsigned long), 10, 1);
        } else if (take(&format, "%lx")) {
            put_number(&output, va_arg(arguments, unsigned long), 16, 1);
        } else {
            break;
        }
    }
    *output.cursor = '\0';
    return output.cursor - buffer;
}

size_t text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = text_format_list(buffer, size, format, arguments);
    va_end(arguments);
    return length;
}

uint64_t text_take_number(const char **text)
{
    const char *cursor = *text;
    while (*cursor == ' ' || *cursor == '\t')
        cursor++;
    uint64_t number = 0;
    while (*cursor >= '0' && *cursor <= '9')
        number = number * 10 + (*cursor++ - '0');
    *text = cursor;
    return number;
}

uint64_t text_number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? text_take_number(&(const char *){found + strlen(label)}) : 0;
}

uint64_t text_hash(uint64_t hash, const char *text)
{
    const uint64_t fnv_prime = 0x100000001b3;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * fnv_prime;
    return hash;
}

/* glibc 2.32 replaced the table with the function. Unlike strerror, neither translates. */
const char *strerrordesc_np(int number) __attribute__((weak));
extern const char *const _sys_errlist[] __attribute__((weak));
extern int _sys_nerr __attribute__((weak));

const char *text_of_error(long error)
{
    int number = (int)(error < 0 ? -error : error);
    const char *text = NULL;
    if (strerrordesc_np)
        text = strerrordesc_np(number);
    else if (number < _sys_nerr)
        text = _sys_errlist[number];
    return text ? text : "unknown error";
}

uint8_t *text_put_utf8(uint8_t *out, uint32_t character)
{
    int trailing = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = trailing ? 0xff80 >> trailing | character >> 6 * trailing : character;
    while (trailing--)
        *out++ = 0x80 | (character >> 6 * trailing & 0x3f);
    return out;
}
