/* profinj events: the perf events that this machine and user can count. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/analyses/measure/availability.h"
#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"

static void add_columns(struct table *table)
{
    table_add_column(table, "name", "Event", COLUMN_LABEL);
    table_add_column(table, "alias", NULL, COLUMN_LABEL);
    table_add_column(table, "available", NULL, COLUMN_BOOL);
    table_add_column(table, "counts_kernel", NULL, COLUMN_BOOL);
    table_add_column(table, "can_sample", NULL, COLUMN_BOOL);
    table_add_column(table, "reason", NULL, COLUMN_PROSE);
    table_add_column(table, "description", NULL, COLUMN_PROSE);
    table_add_column(table, "type", NULL, COLUMN_ID);
    table_add_column(table, "config", NULL, COLUMN_LABEL);
    table_add_column(table, "period", NULL, COLUMN_COUNT);
    table_add_column(table, NULL, "Use", COLUMN_LABEL);
    table_add_column(table, NULL, "Notes", COLUMN_NOTE)->spare = true;
}

static const struct event_name *row_of(const struct event *event)
{
    for (size_t i = 0; i < event_name_count; i++)
        if (event_names[i].type == event->type && event_names[i].config == event->config[0])
            return &event_names[i];
    return NULL;
}

static void add_row(struct table *table, const struct event *event, struct availability can)
{
    const struct event_name *known = row_of(event);
    table_add_text(table, event->name);
    table_add_text(table, known ? known->alias : NULL);
    table_add_number(table, !can.problem);
    table_add_number(table, can.counts_kernel);
    table_add_number(table, can.can_sample);
    table_add_text(table, can.problem);
    table_add_text(table, known ? known->help : NULL);
    table_add_number(table, event->type);
    table_add_textf(table, "%#" PRIx64, event->config[0]);
    table_add_number(table, (double)event->period);
    if (can.problem) {
        table_add_text(table, "not available");
        table_add_text(table, can.problem);
        table_style_row(table, STYLE_DIM);
        return;
    }
    table_add_text(table, can.can_sample ? "count, sample" : "count");
    table_add_textf(table, "%s%s", known ? known->help : "Specific to this processor",
                    can.counts_kernel ? "" : ", in user code only");
}

/* Those that can be counted come first. */
static void add_all(struct table *table)
{
    for (int available = 1; available >= 0; available--)
        for (size_t i = 0; i < event_name_count; i++) {
            struct event event;
            event_parse(substring_trim(event_names[i].name, strlen(event_names[i].name)), &event);
            struct availability can = event_availability(&event);
            if ((can.problem == NULL) == available)
                add_row(table, &event, can);
        }
}

static int add_named(struct table *table, const struct arguments *arguments, const char *list)
{
    for (struct substring name; event_list_next(&list, &name);) {
        struct event event;
        if (!event_parse(name, &event))
            return usage_error(arguments, "unknown event '%.*s'; expected " EVENT_ACCEPTED,
                               (int)name.length, name.start);
        add_row(table, &event, event_availability(&event));
    }
    return STATUS_OK;
}

static int run_events(struct arguments *arguments)
{
    AUTO_TABLE struct table table = {0};
    add_columns(&table);
    if (!arguments->operands.count)
        add_all(&table);
    int status = STATUS_OK;
    for (size_t i = 0; i < arguments->operands.count && status == STATUS_OK; i++)
        status = add_named(&table, arguments, arguments->operands.items[i]);
    if (status == STATUS_OK)
        command_print_table(arguments, &table, &(struct warnings){0});
    return status;
}

const struct command command_events = {
    .name = "events",
    .operands = "[EVENT...]",
    .summary = "List the perf events that can be counted here, and why not the others",
    .description = "PROFINJ_COUNTERS takes those marked 'count', and PROFINJ_EVENT those marked "
                   "'sample'. Both also take a raw code such as r1a8, and PMU/TERMS/ such as "
                   "cpu/event=0x3c,umask=0/. Name such an event here to try it.",
    .groups = OPTIONS_FORMAT | OPTIONS_OUTPUT,
    .run = run_events,
};
