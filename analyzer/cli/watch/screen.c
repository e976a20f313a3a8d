#include "analyzer/cli/watch/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <locale.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/library.h"
#include "analyzer/base/text.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(newterm) X(endwin) X(cbreak) X(noecho) X(curs_set) X(set_escdelay) X(keypad) \
    X(getmaxx) X(getmaxy) X(werase) X(wattrset) X(mvwaddstr) X(wtimeout) X(wgetch)
/* clang-format on */

enum {
    ESCAPE = 27,
    ESCAPE_DELAY_MS = 50,
};

static struct {
    FUNCTIONS(LIBRARY_MEMBER)
} curses;

static WINDOW **window;

char *screen_open(void)
{
#define ROW(function) {#function, &curses.function},
    const struct library_function functions[] = {FUNCTIONS(ROW){"stdscr", &window}, {0}};
    char *error = library_load((const char *[]){"libncursesw.so.6", NULL}, functions);
    if (error)
        return error;
    setlocale(LC_CTYPE, "");
    if (!curses.newterm(NULL, stdout, stdin))
        return xstrdup("ncurses does not know the terminal in TERM");
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.set_escdelay(ESCAPE_DELAY_MS);
    curses.keypad(*window, true);
    return NULL;
}

void screen_close(void)
{
    curses.endwin();
}

size_t screen_width(void)
{
    return curses.getmaxx(*window);
}

size_t screen_height(void)
{
    return curses.getmaxy(*window);
}

void screen_erase(void)
{
    curses.werase(*window);
}

void screen_put(size_t line, enum screen_style style, const char *text)
{
    static const int attributes[] = {[SCREEN_BOLD] = A_BOLD, [SCREEN_REVERSE] = A_REVERSE};
    AUTO_FREE char *escaped = text_escaped(text);
    AUTO_FREE char *fitted = text_fit(escaped, screen_width(), TEXT_CUT_END);
    curses.wattrset(*window, attributes[style]);
    curses.mvwaddstr(*window, (int)line, 0, fitted);
}

int screen_wait(int milliseconds)
{
    curses.wtimeout(*window, milliseconds);
    int key = curses.wgetch(*window);
    switch (key) {
    case ERR:
        return isatty(STDIN_FILENO) ? SCREEN_NO_KEY : SCREEN_GONE;
    case KEY_UP:
        return SCREEN_UP;
    case KEY_DOWN:
        return SCREEN_DOWN;
    case KEY_PPAGE:
        return SCREEN_PAGE_UP;
    case KEY_NPAGE:
        return SCREEN_PAGE_DOWN;
    case KEY_RIGHT:
    case KEY_ENTER:
    case '\n':
        return SCREEN_OPEN;
    case KEY_LEFT:
    case KEY_BACKSPACE:
    case ESCAPE:
        return SCREEN_BACK;
    default:
        return key;
    }
}
