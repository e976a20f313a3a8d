/* profinj locks: contended locks, each with its pairs of waiter and holder. */
#include "analyzer/analyses/diagnose/locks.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/findings/lock_text.h"
#include "analyzer/views/render/messages.h"

enum {
    TEXT_LOCKS = 10,
    TEXT_PAIRS = 5,
};

/* Smaller pairs are mostly waiters that pass the lock on. */
static const double least_pair_share = 0.005;

static const struct column columns[] = {
    {"wait_ns", "Waited", .type = COLUMN_NS},
    {"waits", "Waits", .type = COLUMN_COUNT},
    {"median_ns", "Median", .type = COLUMN_NS},
    {"max_ns", "Longest", .type = COLUMN_NS},
    {"lock", NULL, .type = COLUMN_TEXT},
    {"waiter", "Lock, or waiter", .type = COLUMN_TEXT},
    {"holder", "Holder", .type = COLUMN_TEXT},
    {"activity", "Doing", COLUMN_LABEL, .optional = true},
};

static const char *activity_of(const struct lock *lock, const struct frame *frame)
{
    const struct lock_holder *holder = lock_find_holder(lock, frame);
    return holder && holder->held_ns > 0 ? holder_activity_name(holder) : NULL;
}

static void add_figures(struct table *table, const struct lock_waits *waits)
{
    table_add_number(table, waits->ns.value);
    table_add_number(table, waits->count);
    table_add_number(table, fmin(histogram_typical(&waits->lengths), (double)waits->max_ns));
    table_add_number(table, (double)waits->max_ns);
}

/* Text has a row for the lock above those of its pairs. CSV has only the pairs. */
static void add_rows(struct table *table, const struct profile *profile, const struct lock *lock,
                     bool is_text, bool shows_all)
{
    AUTO_FREE char *name = lock_name(profile, lock);
    if (is_text) {
        add_figures(table, &lock->waits);
        table_add_null(table);
        table_add_text(table, name);
        table_add_text(table, "");
        table_add_text(table, "");
        table_style_row(table, STYLE_BOLD);
    }
    for (size_t i = 0; i < lock->pair_count; i++) {
        const struct lock_pair *pair = &lock->pairs[i];
        if (!shows_all &&
            (i == TEXT_PAIRS || pair->waits.ns.value < least_pair_share * lock->waits.ns.value))
            break;
        AUTO_FREE char *waiter = lock_place(profile, pair->waiter);
        AUTO_FREE char *holder = lock_place(profile, pair->holder);
        add_figures(table, &pair->waits);
        table_add_text(table, name);
        table_add_textf(table, "%s%s", is_text ? "  " : "", waiter);
        table_add_text(table, holder);
        table_add_text(table, activity_of(lock, pair->holder));
    }
}

static void write_place(struct json *json, const char *key, const struct frame *frame)
{
    json_begin_object(json, key);
    json_string(json, "function", frame ? frame->function->name : NULL);
    json_string(json, "file", frame ? frame->file : NULL);
    json_number(json, "line", frame && frame->line ? (double)frame->line : NAN);
    json_end_object(json);
}

static void write_waits(struct json *json, const struct lock *lock, const struct lock_waits *waits,
                        const struct lock_pair *pair)
{
    json_number(json, "waits", round(waits->count));
    json_number(json, "wait_ns", round(waits->ns.value));
    json_number(json, "error", round(weight_error(waits->ns)));
    json_number(json, "median_ns",
                round(fmin(histogram_typical(&waits->lengths), (double)waits->max_ns)));
    json_number(json, "max_ns", (double)waits->max_ns);
    write_place(json, "waiter", pair->waiter);
    write_place(json, "holder", pair->holder);
    json_string(json, "activity", activity_of(lock, pair->holder));
}

static void print_json(const struct profile *profile, const struct lock *locks, size_t count)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "rows");
    for (size_t i = 0; i < count; i++) {
        const struct lock *lock = &locks[i];
        AUTO_FREE char *name = lock_name(profile, lock);
        json_begin_object(&json, NULL);
        json_string(&json, "lock", name);
        write_waits(&json, lock, &lock->waits, &lock->pairs[0]);
        json_begin_array(&json, "pairs");
        for (size_t j = 0; j < lock->pair_count; j++) {
            json_begin_object(&json, NULL);
            write_waits(&json, lock, &lock->pairs[j].waits, &lock->pairs[j]);
            json_end_object(&json);
        }
        json_end_array(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    warnings_write_json(&profile->warnings, &json);
    json_end_object(&json);
}

static void print_table(const struct arguments *arguments, const struct profile *profile,
                        const struct lock *locks, size_t count)
{
    bool is_text = arguments->format == FORMAT_TEXT, has_unnamed = false;
    AUTO_TABLE struct table table = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
        *table_add_column(&table, NULL, NULL, COLUMN_TEXT) = columns[i];
    for (size_t i = 0; i < count; i++) {
        add_rows(&table, profile, &locks[i], is_text, !is_text || arguments->top == 0);
        has_unnamed |= locks[i].naming == LOCK_BY_WAITER;
    }
    if (!is_text)
        table_print_csv(&table, stdout);
    else if (count)
        table_print_text(&table, stdout);
    const struct dump_header *header = &profile_first_process(profile)->dump->header;
    if (is_text && has_unnamed && (!(header->modes & DUMP_MODE_HEAP) || header->heap_period))
        terminal_print_line(stdout, STYLE_DIM,
                            "To name locks on the heap by their allocation, record with "
                            "--mode locks,heap --heap exact");
}

static int run_locks(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    query.required = METRIC_BIT(METRIC_LOCK_WAIT);
    query.metrics = 0;
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;

    size_t all, count = 0, limit = arguments_row_limit(arguments, TEXT_LOCKS);
    const struct lock *locks = profile_locks(profile, &all);
    double least_ns = arguments->min_percent / 100 * profile->series[METRIC_LOCK_WAIT].total.value;
    while (count < all && count < limit && locks[count].waits.ns.value >= least_ns &&
           locks[count].waits.ns.samples >= arguments->min_samples)
        count++;
    if (arguments->format == FORMAT_JSON)
        print_json(profile, locks, count);
    else
        print_table(arguments, profile, locks, count);
    if (arguments->format == FORMAT_TEXT && all == 0)
        terminal_print_line(stdout, STYLE_PLAIN, "No waits for locks were recorded.");
    else if (arguments->format == FORMAT_TEXT && count < all)
        terminal_print_line(stdout, STYLE_DIM, "%zu more; --top 0 shows all", all - count);
    warnings_print(&profile->warnings);
    return STATUS_OK;
}

const struct command command_locks = {
    .name = "locks",
    .operands = "[PATH...]",
    .summary = "Show contended locks, each with its waiters and holders",
    .description = "Needs a run that was recorded with --mode locks. Under each lock are its pairs "
                   "of the line that waited and the line that released the lock, with what the "
                   "holder was doing meanwhile. Filters apply to the waiter.",
    .groups = OPTIONS_PROFILE | OPTIONS_FORMAT | OPTIONS_TRIM | OPTIONS_OUTPUT,
    .run = run_locks,
};
