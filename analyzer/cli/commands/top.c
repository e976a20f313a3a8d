/* profinj top: the last seconds of a running program, on a screen that refreshes. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/observers.h"
#include "analyzer/cli/watch/screen.h"
#include "analyzer/profile/follow.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/watch/top.h"
#include "preload/common/compiler.h"

#define SECOND_NS UINT64_C(1000000000)
#define KEYS "q quit  m metric  b by  t threads  s sort  u user code  p pause  Enter/Esc open"

enum {
    /* CPU time is paid for with this many times as much elapsed time. */
    REST_FACTOR = 50,
    LONGEST_REST_SECONDS = 30, /* and the most that can be saved up */
    HEADER_LINES = 4,
    ONCE_ROWS = 30,
    SCREEN_ROWS = 500,
    NS_PER_MS = 1000000,
};

static uint64_t window_ns = 5 * SECOND_NS;
static uint64_t interval_ns = SECOND_NS;
static bool once;

struct top {
    struct query query;
    struct follower follower;
    struct profile *profile; /* or NULL, and then there is an error */
    char *error;
    char *summary;
    struct top_view view;
    /* What is open, in terms that outlast a profile. */
    char *callee_name;
    uint32_t tid;
    size_t cursor;
    bool is_paused;
    uint64_t loaded_ns;
    uint64_t due_ns;
    uint64_t cpu_ns;  /* used up to the last load */
    uint64_t paid_ns; /* the time at which that is paid for */
};

static void top_deinit(struct top *top)
{
    profile_destroy_indirect(&top->profile);
    follower_deinit(&top->follower);
    free(top->error);
    free(top->summary);
    free(top->callee_name);
}

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void schedule(struct top *top)
{
    const uint64_t longest_ns = LONGEST_REST_SECONDS * SECOND_NS;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    /* The first load reads the symbols and all that came before, and is free. */
    uint64_t paid_ns = top->cpu_ns ? MAX(top->paid_ns, SATURATING_SUB(now_ns, longest_ns)) +
                                         (cpu_ns - top->cpu_ns) * REST_FACTOR
                                   : now_ns;
    top->cpu_ns = cpu_ns;
    top->paid_ns = MIN(paid_ns, now_ns + longest_ns);
    top->due_ns = MAX(now_ns + interval_ns, top->paid_ns);
}

static void load(struct top *top)
{
    profile_destroy_indirect(&top->profile);
    free(top->error);
    free(top->summary);
    top->loaded_ns = top->is_paused ? top->loaded_ns : realtime_now_ns();
    top->follower.from_realtime_ns = SATURATING_SUB(top->loaded_ns, window_ns);
    top->follower.to_realtime_ns = top->is_paused ? top->loaded_ns : 0;
    top_prepare(&top->query, top->view.metric);
    top->view.profile = top->profile = load_profile(&top->query, &top->error);
    top->summary = top->profile ? top_summary(top->profile) : NULL;
    schedule(top);
}

static void find_open_row(struct top *top)
{
    const struct profile *profile = top->profile;
    top->view.callee = NULL;
    top->view.thread = NULL;
    for (size_t i = 1; top->callee_name && !top->view.callee && i < profile->node_count; i++) {
        if (strcmp(profile->nodes[i].frame->function->name, top->callee_name) == 0)
            top->view.callee = profile->nodes[i].frame->function;
    }
    for (size_t i = 0; top->tid && i < profile->thread_count; i++) {
        if (profile->threads[i].facts->tid == top->tid)
            top->view.thread = &profile->threads[i];
    }
}

/* Others are about the run being unfinished, or about all of it and not the window. */
static bool matters_now(const struct warning *warning)
{
    static const char *const codes[] = {"stopped",         "lost-records", "damaged-dump",
                                        "unreadable-dump", "no-match",     "biased-samples"};
    for (size_t i = 0; i < ARRAY_LENGTH(codes); i++) {
        if (strcmp(warning->code, codes[i]) == 0)
            return true;
    }
    return false;
}

static void draw_header(const struct top *top, const char *heading)
{
    AUTO_FREE char *title =
        xasprintf("%s%s  %s", readable_clock(top->loaded_ns).text, top->is_paused ? "  PAUSED" : "",
                  profile_first_process(top->profile)->command);
    screen_put(0, SCREEN_BOLD, title);
    screen_put(1, SCREEN_PLAIN, top->summary);
    const struct warnings *warnings = &top->profile->warnings;
    for (size_t i = 0; i < warnings->count; i++) {
        if (matters_now(&warnings->items[i])) {
            screen_put(2, SCREEN_REVERSE, warnings->items[i].text);
            break;
        }
    }
    screen_put(3, SCREEN_BOLD, heading);
}

/* Less the header, the titles and the keys. */
static size_t page_rows(void)
{
    size_t height = screen_height(), reserved = HEADER_LINES + 2;
    return height > reserved ? height - reserved : 1;
}

static void draw_rows(const struct top *top, struct table *table)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        alloc_fail();
    table->width = screen_width();
    table_print_text(table, out);
    fclose(out);
    char *rest = text;
    screen_put(HEADER_LINES, SCREEN_BOLD, strsep(&rest, "\n"));
    size_t first = top->cursor - top->cursor % page_rows();
    for (size_t row = 0; rest && row < first + page_rows(); row++) {
        const char *line = strsep(&rest, "\n");
        if (row >= first)
            screen_put(HEADER_LINES + 1 + row - first,
                       row == top->cursor ? SCREEN_REVERSE : SCREEN_PLAIN, line);
    }
}

/* Returns what the row at the cursor leads to. */
static struct top_target draw(struct top *top)
{
    struct top_target target = {0};
    screen_erase();
    if (top->profile) {
        struct top_table table;
        find_open_row(top);
        top_table_init(&table, &top->view);
        draw_header(top, table.heading);
        if (table.count) {
            top->cursor = MIN(top->cursor, table.count - 1);
            target = table.targets[top->cursor];
            draw_rows(top, &table.table);
        }
        top_table_deinit(&table);
    } else {
        screen_put(0, SCREEN_PLAIN, top->error);
    }
    if (screen_height() > HEADER_LINES + 2)
        screen_put(screen_height() - 1, SCREEN_PLAIN, KEYS);
    return target;
}

static void open_row(struct top *top, struct top_target target)
{
    free(top->callee_name);
    top->callee_name = target.function ? xstrdup(target.function->name) : NULL;
    top->tid = target.thread ? target.thread->facts->tid : 0;
    top->cursor = 0;
}

static void next_metric(struct top *top)
{
    static const enum metric cycle[] = {METRIC_CPU,  METRIC_ALLOC,     METRIC_FAULTS,
                                        METRIC_WALL, METRIC_LOCK_WAIT, METRIC_LIVE};
    size_t at = 0;
    while (at + 1 < ARRAY_LENGTH(cycle) && cycle[at] != top->view.metric)
        at++;
    for (size_t step = 1; top->profile && step <= ARRAY_LENGTH(cycle); step++) {
        enum metric metric = cycle[(at + step) % ARRAY_LENGTH(cycle)];
        if (top->profile->recorded & METRIC_BIT(metric)) {
            top->view.metric = metric;
            load(top);
            return;
        }
    }
}

static void press(struct top *top, int key, struct top_target target)
{
    struct rows_options *options = &top->view.options;
    if (key == SCREEN_UP || key == SCREEN_PAGE_UP)
        top->cursor = SATURATING_SUB(top->cursor, key == SCREEN_UP ? 1 : page_rows());
    else if (key == SCREEN_DOWN || key == SCREEN_PAGE_DOWN)
        top->cursor += key == SCREEN_DOWN ? 1 : page_rows();
    else if (key == SCREEN_OPEN && (target.function || target.thread))
        open_row(top, target);
    else if (key == 'm')
        next_metric(top);
    else if (key == 's')
        options->sort_by_total = !options->sort_by_total;
    else if (key == 'u')
        options->user_code = !options->user_code;
    else if (key == 'p' || key == ' ')
        top->is_paused = !top->is_paused;
    else if (key == 't')
        options->by = options->by == BY_THREAD ? BY_FUNCTION : BY_THREAD;
    else if (key == 'b')
        options->by = options->by == BY_FUNCTION ? BY_LINE
                      : options->by == BY_LINE   ? BY_PROGRAM
                                                 : BY_FUNCTION;
    if (key == SCREEN_BACK || key == 't' || key == 'b')
        open_row(top, (struct top_target){0});
}

static int watch(struct top *top)
{
    AUTO_FREE char *error = screen_open();
    if (error) {
        message_print("%s; `profinj top --once` prints one screen without it", error);
        return STATUS_BAD_INPUT;
    }
    for (int key = SCREEN_NO_KEY; key != 'q' && key != SCREEN_GONE;) {
        if (!top->is_paused && clock_ns(CLOCK_MONOTONIC) >= top->due_ns)
            load(top);
        struct top_target target = draw(top);
        uint64_t wait_ns = SATURATING_SUB(top->due_ns, clock_ns(CLOCK_MONOTONIC));
        key = screen_wait(top->is_paused ? -1 : (int)MIN(wait_ns / NS_PER_MS + 1, INT32_MAX));
        press(top, key, target);
    }
    screen_close();
    return STATUS_OK;
}

static void print_once(const struct top *top)
{
    struct top_table table;
    top_table_init(&table, &top->view);
    terminal_print_line(stdout, STYLE_PLAIN, "%s", top->summary);
    terminal_print_line(stdout, STYLE_BOLD, "%s", table.heading);
    if (table.count)
        table_print_text(&table.table, stdout);
    top_table_deinit(&table);
    fflush(stdout);
    const struct warnings *warnings = &top->profile->warnings;
    for (size_t i = 0; i < warnings->count; i++) {
        if (matters_now(&warnings->items[i]))
            message_print("warning: %s", warnings->items[i].text);
    }
}

static int run_top(struct arguments *arguments)
{
    if (arguments->from.kind || arguments->to.kind)
        return usage_error(arguments,
                           "top shows the present; `profinj report` takes --from and --to");
    if (!window_ns || !interval_ns)
        return usage_error(arguments, "--last and --interval must be above 0");
    once = once || !isatty(STDIN_FILENO) || !terminal_is_capable(stdout);
    __attribute__((cleanup(top_deinit))) struct top top = {
        .query = arguments_query(arguments),
        .view.metric = arguments->metric == NOT_GIVEN ? METRIC_CPU : arguments->metric,
        .view.options = arguments_rows_options(arguments, once ? ONCE_ROWS : SCREEN_ROWS),
    };
    AUTO_FREE char *error = filter_check(&top.query.filter);
    if (error)
        return usage_error(arguments, "%s", error);
    top.view.options.user_code = top.query.filter.user_code;
    top.query.filter.user_code = false;
    top.query.follower = &top.follower;
    top.query.progress = NULL;
    load(&top);
    if (top.profile && arguments->metric == NOT_GIVEN && top.profile->recorded &&
        !(top.profile->recorded & METRIC_BIT(METRIC_CPU)))
        next_metric(&top);
    if (!top.profile) {
        message_print("%s", top.error);
        return STATUS_BAD_INPUT;
    }
    if (!once)
        return watch(&top);
    print_once(&top);
    return STATUS_OK;
}

const struct command command_top = {
    .name = "top",
    .operands = "[PATH...]",
    .summary = "Watch the last seconds of a running program",
    .description = "Keys: m switches the metric; b goes through functions, lines and programs; t "
                   "shows where each thread is; s sorts by self or total; u charges system code to "
                   "yours; p pauses; Enter opens a function's callers or a thread's stack, and Esc "
                   "closes it; q quits.\n"
                   "It refreshes less often if that would take over 2% of a core.",
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_BY | OPTIONS_SORT,
    .options =
        (const struct option_spec[]){
            {"last", "TIME", "How far back to look (default: 5s)", OPTION_TIME,
             .target = &window_ns},
            {"interval", "TIME", "The time between refreshes (default: 1s)", OPTION_TIME,
             .target = &interval_ns},
            {"once", NULL, "Print one screen and exit, as it does in a pipe", OPTION_FLAG,
             .target = &once},
            {0},
        },
    .run = run_top,
};
