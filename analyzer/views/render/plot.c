#include "analyzer/views/render/plot.h"

#include <math.h>
#include <string.h>

enum {
    LINES = 5,
    LEVELS = 8, /* in one line */
    MIN_WIDTH_FOR_MIDDLE = 36,
};

static const char *const unicode_levels[LEVELS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
static const char *const ascii_levels[LEVELS + 1] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};

static size_t bar_width(const struct plot *plot)
{
    return plot->count ? plot->width / plot->count : 0;
}

/* How much of a line a bar fills. Any value above zero shows. */
static size_t level_of(const struct plot *plot, size_t at, size_t line)
{
    double value = plot->values[at];
    double height = value > 0 ? fmax(rint(value / plot->top * LINES * LEVELS), 1) : 0;
    return (size_t)fmin(fmax(height - (double)(line * LEVELS), 0), LEVELS);
}

static void print_bars(const struct plot *plot, size_t line, FILE *out)
{
    const char *const *levels = terminal_has_unicode() ? unicode_levels : ascii_levels;
    size_t count = plot->count;
    while (count && level_of(plot, count - 1, line) == 0)
        count--;
    fputs(terminal_style(out, STYLE_CYAN), out);
    for (size_t column = 0; column < count * bar_width(plot); column++)
        fputs(levels[level_of(plot, column / bar_width(plot), line)], out);
    fprintf(out, "%s\n", terminal_style(out, STYLE_PLAIN));
}

void plot_print(const struct plot *plot, FILE *out)
{
    for (size_t line = LINES; line-- > 0;) {
        struct readable label = readable_as(plot->type, plot->top);
        if (line < LINES - 1)
            label = (struct readable){{line ? '\0' : '0'}};
        fprintf(out, "%*s %s", PLOT_MARGIN - 2, label.text, terminal_has_unicode() ? "│" : "|");
        print_bars(plot, line, out);
    }
}

void plot_print_axis(const struct plot *plot, uint64_t start_ns, uint64_t end_ns, FILE *out)
{
    int width = (int)(bar_width(plot) * plot->count);
    struct readable start = start_ns ? readable_ns((double)start_ns) : (struct readable){"0"};
    struct readable middle = {""};
    if (width >= MIN_WIDTH_FOR_MIDDLE)
        middle = readable_ns(((double)start_ns + (double)end_ns) / 2);
    int first = (width - (int)strlen(middle.text)) / 2;
    int last = width - first - (int)strlen(middle.text);
    terminal_print_line(out, STYLE_DIM, "%*s%-*s%s%*s", PLOT_MARGIN, "", first, start.text,
                        middle.text, last, readable_ns((double)end_ns).text);
}
