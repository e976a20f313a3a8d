/* The whole terminal, through ncurses. */
#ifndef PROFINJ_CLI_WATCH_SCREEN_H
#define PROFINJ_CLI_WATCH_SCREEN_H

#include <stddef.h>

enum screen_style {
    SCREEN_PLAIN,
    SCREEN_BOLD,
    SCREEN_REVERSE,
};

/* Other keys are their characters. */
enum screen_key {
    SCREEN_NO_KEY = -1,
    SCREEN_UP = -2,
    SCREEN_DOWN = -3,
    SCREEN_PAGE_UP = -4,
    SCREEN_PAGE_DOWN = -5,
    SCREEN_OPEN = -6,
    SCREEN_BACK = -7,
    SCREEN_GONE = -8, /* the terminal was closed */
};

/* Returns NULL, or why it cannot be used. Free it. */
char *screen_open(void);
void screen_close(void);

size_t screen_width(void);
size_t screen_height(void);

void screen_erase(void);
/* The text is escaped, and cut to the width. */
void screen_put(size_t line, enum screen_style style, const char *text);

/* Shows what was put, and waits at most this long for a key or a new size. */
int screen_wait(int milliseconds);

#endif
