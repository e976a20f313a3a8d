/* Text in a fixed buffer, without stdio. May be used anywhere. */
#ifndef PROFINJ_SYS_TEXT_H
#define PROFINJ_SYS_TEXT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Like snprintf, but only for %s, %.*s, %u, %lu, %lx and %02u. Returns the length written, which is
 * less than `size`.
 */
size_t text_format(char *buffer, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
size_t text_format_list(char *buffer, size_t size, const char *format, va_list arguments);

/* The decimal number at `*text`, after any blanks, or 0. Moves past it. */
uint64_t text_take_number(const char **text);

/* The number after a label such as "VmRSS:", or 0. */
uint64_t text_number_after(const char *text, const char *label);

/* Adds a text to a hash, which may start at 0. */
uint64_t text_hash(uint64_t hash, const char *text);

/* "No such file or directory", for an error number of either sign. */
const char *text_of_error(long error);

enum {
    MAX_UTF8_BYTES = 4
};

/* Encodes one character, and returns the end. */
uint8_t *text_put_utf8(uint8_t *out, uint32_t character);

#endif
