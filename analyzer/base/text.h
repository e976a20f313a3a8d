/*
 * Names from a profiled program may hold any bytes. "Escaped" text is valid UTF-8 in which nothing
 * moves the cursor, changes the colours or reorders the line.
 */
#ifndef PROFINJ_BASE_TEXT_H
#define PROFINJ_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Decodes the character at `text` and returns its length in bytes, or 0 if it is not UTF-8. */
size_t utf8_decode(const char *text, uint32_t *character);

/* Whether a character is a control code, a line separator or a change of direction. */
bool character_is_control(uint32_t character);

/* A copy with "\n", "\x1b", "\xff" or "\u202e" in place of what is unsafe. Free it. */
char *text_escaped(const char *text);

/* As fprintf, but all of the result is escaped, except a newline that ends `format`. */
__attribute__((format(printf, 2, 3))) void text_print(FILE *out, const char *format, ...);

/* The terminal columns that escaped text takes. */
size_t text_width(const char *escaped);

enum text_cut {
    TEXT_CUT_END,
    TEXT_CUT_MIDDLE,
    TEXT_CUT_START,
};

/* A copy of escaped text that takes at most `width` columns, with "..." for the cut. Free it. */
char *text_fit(const char *escaped, size_t width, enum text_cut cut);

/* Prints text escaped and broken at spaces. The cursor is at `column`; more lines start there too.
 */
void text_wrap(FILE *out, const char *text, size_t column, size_t width);

/* The same, with a newline at the end. */
void text_print_wrapped(FILE *out, const char *text, size_t column, size_t width);

/* A word as a shell would need it typed. Free it. */
char *text_shell_quoted(const char *word);

#endif
