#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/moment.h"
#include "analyzer/profile/follow.h"
#include "analyzer/views/calls/call_columns.h"
#include "analyzer/views/calls/callers_callees.h"
#include "analyzer/views/report/metric_text.h"
#include "analyzer/views/report/row_keys.h"
#include "analyzer/views/watch/top.h"

static void add_target(struct top_table *top, struct top_target target)
{
    *ARRAY_PUSH(top->targets, top->count, top->capacity) = target;
}

static void add_share(struct table *table, double part, double whole)
{
    table_add_number(table, whole > 0 ? part / whole : NAN);
}

static void add_rows(struct top_table *top, const struct top_view *view)
{
    struct table *table = &top->table;
    table_add_column(table, NULL, "Self", COLUMN_SHARE);
    table_add_column(table, NULL, "Error", COLUMN_SHARE)->optional = true;
    table_add_column(table, NULL, "Amount", metric_column_type(view->metric))->spare = true;
    table_add_column(table, NULL, "Total", COLUMN_SHARE)->spare = true;
    row_keys_add_columns(table, view->options.by, FORMAT_TEXT);
    table_add_column(table, NULL, "Waits in", COLUMN_TEXT)->optional = true;
    struct rows rows;
    rows_init(view->profile, view->metric, &view->options, &rows);
    for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
        add_share(table, row->self.value, rows.total.value);
        table_add_share_error(table, row->self, rows.total);
        table_add_number(table, row->self.value);
        add_share(table, row->total.value, rows.total.value);
        row_keys_add_cells(table, view->profile, view->options.by, FORMAT_TEXT, row);
        table_add_text(table, profile_wait_name(view->profile, row->state));
        add_target(top, (struct top_target){.function = row->function});
    }
    top->heading =
        xasprintf("%s by %s, most %s first: %s in %s", metric_table[view->metric].title,
                  row_key_names[view->options.by], view->options.sort_by_total ? "total" : "self",
                  metric_readable(view->metric, rows.total.value).text,
                  readable_duration(top_window_ns(view->profile)).text);
    rows_deinit(&rows);
}

static void add_callers(struct top_table *top, const struct top_view *view)
{
    struct symbols *symbols = view->profile->symbols;
    struct profile profile = *view->profile;
    profile.metric = view->metric;
    struct callers_callees calls;
    callers_callees_init(&calls, &profile, &(struct function_choice){.function = view->callee},
                         false);
    total_add_columns(&top->table, metric_column_type(view->metric));
    call_add_columns(&top->table, COLUMN_TEXT);
    for (size_t i = 0; i < calls.callers.count; i++) {
        const struct adjacent_call *caller = &calls.callers.items[i];
        total_add_cells(&top->table, caller->total, calls.total);
        call_add_cells(&top->table, &caller->call,
                       symbols_short_name(symbols, caller->call.function));
        add_target(top, (struct top_target){.function = caller->call.function});
    }
    top->heading = xasprintf("Callers of %s: %s, %s", symbols_short_name(symbols, view->callee),
                             metric_table[view->metric].title,
                             metric_readable(view->metric, calls.total.value).text);
    callers_callees_deinit(&calls);
}

struct thread_row {
    const struct profile_thread *thread;
    const struct profile_entry *latest; /* the heaviest of its last bucket, or NULL */
    double cpu_ns;
};

/* One for each of profile.threads. Free it. */
static struct thread_row *find_thread_rows(const struct profile *profile)
{
    struct thread_row *rows = xcalloc(profile->thread_count, sizeof(*rows));
    const struct profile_series *cpu = &profile->series[METRIC_CPU];
    const struct profile_series *all =
        profile->gathered & METRIC_BIT(METRIC_WALL) ? &profile->series[METRIC_WALL] : cpu;
    for (size_t i = 0; i < profile->thread_count; i++)
        rows[i].thread = &profile->threads[i];
    for (size_t i = 0; i < cpu->count; i++)
        rows[cpu->entries[i].thread].cpu_ns += cpu->entries[i].weight.value;
    for (size_t i = 0; i < all->count; i++) {
        const struct profile_entry *entry = &all->entries[i], *latest = rows[entry->thread].latest;
        if (!latest || entry->time_ns > latest->time_ns ||
            (entry->time_ns == latest->time_ns && entry->weight.value > latest->weight.value))
            rows[entry->thread].latest = entry;
    }
    return rows;
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_row *a = left, *b = right;
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a->thread, b->thread);
}

static void add_frame(struct table *table, const struct profile *profile, enum node_id node)
{
    const struct frame *frame = profile->nodes[node].frame;
    AUTO_FREE char *place =
        node && profile->nodes[node].kind == NODE_CODE
            ? row_place(&(struct row){.file = frame->file, frame->line, frame->function->module})
            : NULL;
    table_add_text(table, node ? symbols_short_name(profile->symbols, frame->function) : NULL);
    table_add_text(table, place);
}

static const char *state_of(const struct profile *profile, const struct profile_entry *latest)
{
    if (!latest)
        return "no sample";
    const char *wait =
        profile_wait_name(profile, profile->nodes[latest->stack].frame->function->name);
    return wait ? wait : "running";
}

static void add_threads(struct top_table *top, const struct top_view *view)
{
    const struct profile *profile = view->profile;
    struct table *table = &top->table;
    table_add_column(table, NULL, "TID", COLUMN_ID);
    table_add_column(table, NULL, "Thread", COLUMN_TEXT);
    table_add_column(table, NULL, "CPU", COLUMN_SHARE)->spare = true;
    table_add_column(table, NULL, "State", COLUMN_PROSE);
    table_add_column(table, NULL, "Function", COLUMN_TEXT);
    table_add_column(table, NULL, "Line", COLUMN_PATH);
    AUTO_FREE struct thread_row *rows = find_thread_rows(profile);
    qsort(rows, profile->thread_count, sizeof(*rows), compare_threads);
    for (const struct thread_row *row = rows; row < rows + profile->thread_count; row++) {
        const struct profile_thread *thread = row->thread;
        const struct profile_process *process = &profile->processes[thread->process];
        if (!thread->is_selected || !thread->facts->tid || thread->facts->end_ns != DUMP_NEVER ||
            !process_is_alive(profile, process))
            continue;
        table_add_number(table, thread->facts->tid);
        table_add_text(table, thread->is_main && process->title ? process->program : thread->name);
        add_share(table, row->cpu_ns, top_window_ns(profile));
        table_add_text(table, state_of(profile, row->latest));
        add_frame(table, profile,
                  row->latest ? profile_user_leaf(profile, row->latest->stack) : NO_NODE);
        add_target(top, (struct top_target){.thread = thread});
    }
    top->heading = xasprintf("Where each thread was last seen%s",
                             profile->gathered & METRIC_BIT(METRIC_WALL)
                                 ? ""
                                 : "; PROFINJ_MODE=wall shows blocked ones too");
}

static void add_stack(struct top_table *top, const struct top_view *view)
{
    const struct profile *profile = view->profile;
    AUTO_FREE struct thread_row *rows = find_thread_rows(profile);
    const struct profile_entry *latest = rows[view->thread - profile->threads].latest;
    table_add_column(&top->table, NULL, "Function", COLUMN_TEXT);
    table_add_column(&top->table, NULL, "Line", COLUMN_PATH);
    for (enum node_id node = latest ? latest->stack : NO_NODE; node;
         node = profile->nodes[node].parent) {
        add_frame(&top->table, profile, node);
        add_target(top, (struct top_target){0});
    }
    top->heading =
        xasprintf("Stack of thread %u (%s)", view->thread->facts->tid, view->thread->name);
}

void top_table_init(struct top_table *top, const struct top_view *view)
{
    *top = (struct top_table){0};
    const struct metric_info *info = &metric_table[view->metric];
    if (view->thread)
        add_stack(top, view);
    else if (view->options.by == BY_THREAD)
        add_threads(top, view);
    else if (!(view->profile->recorded & METRIC_BIT(view->metric)))
        top->heading = xasprintf("%s: not recorded; that needs %s", info->title, info->setting);
    else if (view->callee)
        add_callers(top, view);
    else
        add_rows(top, view);
}

void top_table_deinit(struct top_table *top)
{
    table_deinit(&top->table);
    free(top->heading);
    free(top->targets);
}
