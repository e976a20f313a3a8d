#include "analyzer/views/export/common.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/render/table.h"
#include "analyzer/views/report/metric_text.h"

uint64_t round_carrying(double value, double *carry)
{
    double exact = value + *carry;
    *carry = exact - rint(exact);
    return weight_round((struct weight){.value = exact});
}

struct readable readable_in_unit(enum metric_unit unit, double value)
{
    return readable_as(unit_column_type(unit), value);
}

char *export_change_text(const struct change *change)
{
    double amount = change_amount(change);
    if (amount == 0)
        return xstrdup("no change");
    const char *doubt = change_is_significant(change) ? "" : ", within sampling error";
    if (change->sides[BEFORE].value == 0)
        return xasprintf("new%s", doubt);
    return xasprintf("%s%s%s", amount > 0 ? "+" : "", readable_share(change_ratio(change)).text,
                     doubt);
}

size_t export_metrics(const struct profile *profile, enum metric metrics[METRIC_COUNT])
{
    size_t count = 0;
    metrics[count++] = profile->metric;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (profile->gathered & METRIC_BIT(metric) && metric != profile->metric)
            metrics[count++] = metric;
    }
    return count;
}

uint64_t export_interval_ns(const struct profile *profile)
{
    uint32_t hz = profile_first_process(profile)->dump->header.hz;
    return 1000000000 / (hz ? hz : 1);
}

const char *export_module_path(const struct module *module)
{
    return module->path && module->name[0] != '[' ? module->path : module->name;
}

enum code_kind export_code_kind(const struct profile_node *node)
{
    if (node->kind != NODE_CODE)
        return node->kind == NODE_STATE ? CODE_STATE : CODE_NONE;
    if (node->frame->function->module->is_generated)
        return CODE_GENERATED;
    return node->frame->is_system ? CODE_SYSTEM : CODE_USER;
}

char *export_thread_label(const struct profile *profile, uint32_t index)
{
    const struct profile_thread *thread = &profile->threads[index];
    const char *program = profile->processes[thread->process].name;
    bool names_program = profile->totals.process_count > 1 && strcmp(program, thread->name) != 0;
    AUTO_FREE char *name =
        names_program ? xasprintf("%s: %s", program, thread->name) : xstrdup(thread->name);
    return thread->facts->tid ? xasprintf("%s (%u)", name, thread->facts->tid) : xstrdup(name);
}

static int compare_by_thread_and_time(const void *left, const void *right)
{
    const struct profile_entry *a = left;
    const struct profile_entry *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

void thread_list_init(const struct profile *profile, struct thread_list *list)
{
    const struct profile_series *series = &profile->series[profile->metric];
    *list = (struct thread_list){.sorted = xcalloc(series->count, sizeof(*list->sorted))};
    for (size_t i = 0; i < series->count; i++)
        list->sorted[i] = series->entries[i];
    qsort(list->sorted, series->count, sizeof(*list->sorted), compare_by_thread_and_time);

    struct thread_entries *thread = NULL;
    for (size_t i = 0; i < series->count; i++) {
        const struct profile_entry *entry = &list->sorted[i];
        if (!thread || thread->thread != entry->thread) {
            thread = ARRAY_PUSH(list->items, list->count, list->capacity);
            *thread = (struct thread_entries){.thread = entry->thread, .entries = entry};
        }
        thread->count++;
        thread->total += entry->weight.value;
        if (thread->total > list->items[list->heaviest].total)
            list->heaviest = list->count - 1;
    }
}

void thread_list_deinit(struct thread_list *list)
{
    free(list->items);
    free(list->sorted);
}

void json_escaped_string(struct json *json, const char *key, const char *text)
{
    AUTO_FREE char *escaped = text ? text_escaped(text) : NULL;
    json_string(json, key, escaped);
}
