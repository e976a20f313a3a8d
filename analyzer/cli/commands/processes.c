/* profinj processes: the tree of processes, what each cost, and when it ran. */
#include <math.h>
#include <string.h>

#include "analyzer/analyses/measure/process_tree.h"
#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/report/command_line.h"
#include "preload/common/compiler.h"

enum {
    TEXT_ROWS = 100,
    /* The most that PID, CPU, Total and Elapsed take with their gaps; and Faults and Peak RSS. */
    FIGURES_WIDTH = 38,
    EXTRAS_WIDTH = 22,
    WIDE_TERMINAL = 130,
    WIDEST_BAR = 30,
    LEAST_COMMAND_WIDTH = 16,
};

static uint64_t top = NOT_GIVEN;

struct view {
    const struct profile *profile;
    struct process_tree tree;
    struct command_words words;
    size_t bar_width;
    size_t command_width; /* with its indent */
    bool has_extras;
};

static void choose_widths(struct view *view)
{
    size_t width = terminal_width(stdout);
    view->has_extras = width >= WIDE_TERMINAL;
    view->bar_width = MAX(MIN(width / 8, WIDEST_BAR), strlen("When"));
    size_t used = FIGURES_WIDTH + view->has_extras * EXTRAS_WIDTH + view->bar_width + 2;
    view->command_width = MAX(SATURATING_SUB(width, used), LEAST_COMMAND_WIDTH);
}

static void add_columns(struct table *table, const struct view *view)
{
    table_add_column(table, "pid", "PID", COLUMN_ID);
    table_add_column(table, "cpu_ns", "CPU", COLUMN_NS);
    table_add_column(table, "total_cpu_ns", "Total", COLUMN_NS)->spare = true;
    table_add_column(table, "elapsed_ns", "Elapsed", COLUMN_NS)->spare = true;
    table_add_column(table, "faults", view->has_extras ? "Faults" : NULL, COLUMN_COUNT);
    table_add_column(table, "peak_resident_bytes", view->has_extras ? "Peak RSS" : NULL,
                     COLUMN_BYTES);
    table_add_column(table, NULL, "When", COLUMN_LABEL)->spare = true;
    table_add_column(table, NULL, "Command", COLUMN_PROSE);
    table_add_column(table, "parent_pid", NULL, COLUMN_ID);
    table_add_column(table, "depth", NULL, COLUMN_ID);
    table_add_column(table, "start_ns", NULL, COLUMN_NS);
    table_add_column(table, "program", NULL, COLUMN_TEXT);
    table_add_column(table, "title", NULL, COLUMN_TEXT);
    table_add_column(table, "command", NULL, COLUMN_PROSE);
    table_add_column(table, "host", NULL, COLUMN_TEXT);
    table_add_column(table, "rank", NULL, COLUMN_ID);
}

static size_t bar_position(const struct view *view, uint64_t time_ns)
{
    uint64_t begin_ns = profile_begin_ns(view->profile);
    double length = (double)MAX(SATURATING_SUB(view->profile->end_ns, begin_ns), 1);
    double part = (double)SATURATING_SUB(time_ns, begin_ns) / length;
    return (size_t)fmin(part * (double)view->bar_width, (double)view->bar_width - 1);
}

static void add_bar(struct table *table, const struct view *view, const struct process_node *node)
{
    size_t first = bar_position(view, node->first->start_ns);
    size_t last = bar_position(view, node->last->end_ns);
    const char *on = terminal_has_unicode() ? "█" : "#", *off = terminal_has_unicode() ? "·" : ".";
    char bar[WIDEST_BAR * sizeof("█")] = "", *end = bar;
    for (size_t i = 0; i < view->bar_width; i++)
        end = stpcpy(end, i >= first && i <= last ? on : off);
    table_add_text(table, bar)->style = STYLE_CYAN;
}

static void add_row(struct table *table, struct view *view, const struct process_node *node)
{
    const struct profile_process *last = node->last;
    const struct dump_header *header = &node->first->dump->header;
    table_add_number(table, header->pid);
    table_add_number(table, (double)node->cpu_ns);
    table_add_number(table, (double)node->total_ns);
    table_add_number(table, (double)SATURATING_SUB(last->end_ns, node->first->start_ns));
    table_add_number(table, (double)node->faults);
    table_add_number(table, node->peak_resident ? (double)node->peak_resident : NAN);
    add_bar(table, view, node);
    size_t step = view->has_extras ? 2 : 1;
    size_t indent = MIN((node->depth - 1) * step, view->command_width / 4);
    AUTO_FREE char *command = command_line_fit(&view->words, last, view->command_width - indent);
    table_add_textf(table, "%*s%s", (int)indent, "", command);
    table_add_number(table, header->parent_pid);
    table_add_number(table, node->depth - 1);
    table_add_number(table, (double)node->first->start_ns);
    table_add_text(table, last->program);
    table_add_text(table, last->title);
    table_add_text(table, last->command);
    table_add_text(table, header->host);
    table_add_number(table, last->dump->header.rank >= 0 ? (double)last->dump->header.rank : NAN);
}

/* A parent comes before its children, so the first few still form a tree. */
static int compare_totals(const void *left, const void *right)
{
    const struct process_node *a = *(const struct process_node *const *)left;
    const struct process_node *b = *(const struct process_node *const *)right;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : COMPARE(a, b);
}

static void add_rows(struct table *table, struct view *view, size_t limit)
{
    const struct process_tree *tree = &view->tree;
    size_t count = tree->count - 1;
    AUTO_FREE const struct process_node **ranked = xcalloc(count, sizeof(*ranked));
    for (size_t i = 0; i < count; i++) {
        ranked[i] = &tree->nodes[i + 1];
        command_words_add(&view->words, ranked[i]->last);
    }
    qsort(ranked, count, sizeof(*ranked), compare_totals);
    for (size_t i = 0; i < count; i++) {
        const struct process_node *node = &tree->nodes[tree->order[i]];
        if (limit >= count || compare_totals(&node, &ranked[limit]) < 0)
            add_row(table, view, node);
    }
}

static int run_processes(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    query.metrics = 0;
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;
    struct view view = {.profile = profile};
    process_tree_init(&view.tree, profile);
    choose_widths(&view);
    AUTO_TABLE struct table table = {0};
    add_columns(&table, &view);
    arguments->top = top;
    add_rows(&table, &view, arguments_row_limit(arguments, TEXT_ROWS));
    size_t count = view.tree.count - 1, shown = table_row_count(&table);
    if (arguments->format == FORMAT_TEXT) {
        uint64_t length_ns = SATURATING_SUB(profile->end_ns, profile_begin_ns(profile));
        terminal_print_line(stdout, STYLE_BOLD, "%zu process%s used %s of CPU time in %s%s", count,
                            count == 1 ? "" : "es",
                            readable_ns((double)view.tree.nodes[0].total_ns).text,
                            readable_duration((double)length_ns).text,
                            shown < count ? "; --top 0 shows the smaller ones too" : "");
    }
    command_print_table(arguments, &table, &profile->warnings);
    command_words_deinit(&view.words);
    process_tree_deinit(&view.tree);
    return STATUS_OK;
}

const struct command command_processes = {
    .name = "processes",
    .operands = "[PATH...]",
    .summary = "Show the tree of processes, what each cost, and when it ran",
    .description = "CPU is a process's own time, as the kernel counted it, and Total includes its "
                   "descendants. A process is shown by its title, or else by its last command. Of "
                   "a long command, the words stay that other runs of its program lack.",
    .groups = OPTIONS_PATHS | OPTIONS_FORMAT | OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"top", "N", "Show the N processes with the largest total; 0 shows all", OPTION_COUNT,
             &top, .letter = 'n'},
            {0},
        },
    .run = run_processes,
};
