#include "analyzer/views/render/progress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/render/terminal.h"

#define ERASE_LINE "\r\033[K"

enum {
    FIRST_DELAY_MS = 400,
    INTERVAL_MS = 100,
};

static _Atomic int64_t next_draw_ms;
static pthread_mutex_t drawing = PTHREAD_MUTEX_INITIALIZER;
static bool is_shown;

static bool is_due(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    int64_t due = next_draw_ms;
    int64_t next = now_ms + (due ? INTERVAL_MS : FIRST_DELAY_MS);
    return now_ms >= due && atomic_compare_exchange_strong(&next_draw_ms, &due, next) && due != 0;
}

/* A job in the background must not draw over the shell's prompt. */
static bool owns_terminal(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return terminal_is_capable(stderr) && (foreground <= 0 || foreground == getpgrp());
}

void progress_update(const char *activity, uint64_t done, uint64_t total)
{
    if (!is_due() || !owns_terminal())
        return;
    AUTO_FREE char *escaped = text_escaped(activity);
    AUTO_FREE char *line =
        total ? xasprintf("profinj: %s %.0f%%", escaped, 100.0 * (double)done / (double)total)
              : xasprintf("profinj: %s", escaped);
    pthread_mutex_lock(&drawing);
    AUTO_FREE char *fitted = text_fit(line, terminal_width(stderr) - 1, TEXT_CUT_MIDDLE);
    fprintf(stderr, ERASE_LINE "%s", fitted);
    is_shown = true;
    pthread_mutex_unlock(&drawing);
}

void progress_end(void)
{
    pthread_mutex_lock(&drawing);
    if (is_shown)
        fputs(ERASE_LINE, stderr);
    is_shown = false;
    pthread_mutex_unlock(&drawing);
}
