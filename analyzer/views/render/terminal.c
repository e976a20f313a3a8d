#include "analyzer/views/render/terminal.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "preload/common/quantity.h"

enum {
    USUAL_WIDTH = 80,
    LONGEST_LABEL = 8,
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

size_t terminal_width(FILE *out)
{
    uint64_t columns;
    if (quantity_parse_count(variable("COLUMNS"), &columns) && columns > 0)
        return columns;
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return SIZE_MAX;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

size_t terminal_prose_width(FILE *out)
{
    size_t width = terminal_width(out);
    return width < 100 ? width : 100;
}

bool terminal_is_capable(FILE *out)
{
    return isatty(fileno(out)) && strcmp(variable("TERM"), "dumb") != 0;
}

bool terminal_has_unicode(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *locale = variable(names[i]);
        if (*locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

const char *terminal_plus_minus(void)
{
    return terminal_has_unicode() ? "±" : "+-";
}

const char *terminal_style(FILE *out, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\033[0m",   [STYLE_BOLD] = "\033[0;1m",    [STYLE_DIM] = "\033[0;2m",
        [STYLE_RED] = "\033[0;31m",  [STYLE_YELLOW] = "\033[0;33m", [STYLE_GREEN] = "\033[0;32m",
        [STYLE_CYAN] = "\033[0;36m",
    };
    return !*variable("NO_COLOR") && terminal_is_capable(out) ? codes[style] : "";
}

static size_t hanging_indent(const char *text)
{
    const char *gap = strstr(text, "  ");
    size_t end = gap ? (size_t)(gap - text) + strspn(gap, " ") : 0;
    return end <= LONGEST_LABEL ? end : 0;
}

void terminal_print_line(FILE *out, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    AUTO_FREE char *escaped = text_escaped(text);
    size_t indent = hanging_indent(escaped);
    bool is_styled = style != STYLE_PLAIN;
    fprintf(out, "%s%.*s", is_styled ? terminal_style(out, style) : "", (int)indent, escaped);
    if (text_width(escaped) <= terminal_width(out))
        fputs(escaped + indent, out);
    else
        text_wrap(out, escaped + indent, indent, terminal_width(out));
    fprintf(out, "%s\n", is_styled ? terminal_style(out, STYLE_PLAIN) : "");
}

void terminal_print_title(FILE *out, const char *title)
{
    AUTO_FREE char *escaped = text_escaped(title);
    AUTO_FREE char *fitted = text_fit(escaped, terminal_width(out), TEXT_CUT_END);
    terminal_print_line(out, STYLE_BOLD, "%s", fitted);
}
