/* The width, colours and character set of an output stream. */
#ifndef PROFINJ_VIEWS_RENDER_TERMINAL_H
#define PROFINJ_VIEWS_RENDER_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_YELLOW,
    STYLE_GREEN,
    STYLE_CYAN,
};

/* $COLUMNS, or else the terminal's width. SIZE_MAX for a file or a pipe, where nothing is cut. */
size_t terminal_width(FILE *out);

/* The width at which to wrap paragraphs: the same, but at most 100. */
size_t terminal_prose_width(FILE *out);

/* Whether `out` is a terminal that understands escape codes. */
bool terminal_is_capable(FILE *out);

/* Whether the user's locale is UTF-8, so that lines and bars can be drawn with more than ASCII. */
bool terminal_has_unicode(void);

/* "±", or "+-" without Unicode. */
const char *terminal_plus_minus(void);

/* The code that starts a style, and ends the one before. Empty off a terminal or under NO_COLOR. */
const char *terminal_style(FILE *out, enum style style);

/*
 * Prints a line in a style, with control codes escaped. `format` has no newline. A long line is
 * wrapped, and continues under its indent, or after a short label that is followed by two spaces.
 */
__attribute__((format(printf, 3, 4))) void terminal_print_line(FILE *out, enum style style,
                                                               const char *format, ...);

/* Prints a name or a command in bold, and cuts its end where it is too long. */
void terminal_print_title(FILE *out, const char *title);

#endif
