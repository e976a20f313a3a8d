#include "analyzer/views/compare/repetitions.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/base/alloc.h"

struct spans {
    struct span {
        uint64_t start_ns;
        uint64_t end_ns;
    } * items;
    size_t count;
    size_t capacity;
};

static struct spans read_spans(const char *directory)
{
    struct spans spans = {0};
    AUTO_FREE char *path = xasprintf("%s/" REPETITIONS_FILE, directory);
    FILE *file = fopen(path, "re");
    if (!file)
        return spans;
    for (char line[64]; fgets(line, sizeof(line), file);) {
        char *rest;
        uint64_t start_ns = strtoull(line, &rest, 10);
        *ARRAY_PUSH(spans.items, spans.count, spans.capacity) =
            (struct span){start_ns, strtoull(rest, NULL, 10)};
    }
    fclose(file);
    return spans;
}

static const struct span *span_of(const struct spans *spans, const struct profile_process *process)
{
    uint64_t ns = process->dump->header.start_realtime_ns;
    for (size_t i = 0; i < spans->count; i++) {
        if (ns >= spans->items[i].start_ns && ns <= spans->items[i].end_ns)
            return &spans->items[i];
    }
    return NULL;
}

static bool is_first_process(const struct dump_header *header)
{
    return header->flags & DUMP_FIRST_PROCESS && !(header->flags & DUMP_FORKED);
}

bool process_begins_run(const struct profile *profile, size_t index)
{
    const struct dump_header *header = &profile->processes[index].dump->header;
    if (!is_first_process(header))
        return false;
    while (index-- > 0) {
        const struct dump_header *earlier = &profile->processes[index].dump->header;
        if (earlier->pid == header->pid)
            return earlier->end != DUMP_END_EXEC;
    }
    return true;
}

/*
 * Where `record` noted no span, a repetition begins when the first command is started again, after
 * all that the user started earlier has ended. So neither the ranks of a job nor the different
 * steps of a pipeline are taken for repetitions.
 */
void repetitions_init(struct repetitions *repetitions, const struct profile *profile)
{
    *repetitions = (struct repetitions){0};
    struct spans spans = read_spans(profile->run_directory);
    const struct span *last_span = NULL;
    uint64_t busy_until_ns = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        const struct span *span = span_of(&spans, process);
        bool is_again = process_begins_run(profile, i) && process->start_ns >= busy_until_ns &&
                        process->dump->header.rank == profile->processes[0].dump->header.rank &&
                        strcmp(process->command, profile->processes[0].command) == 0;
        if (i == 0 || (span ? span != last_span : is_again))
            *ARRAY_PUSH(repetitions->firsts, repetitions->count, repetitions->capacity) = i;
        last_span = span ? span : last_span;
        if (is_first_process(&process->dump->header) && process->end_ns > busy_until_ns)
            busy_until_ns = process->end_ns;
    }
    free(spans.items);
}

void repetitions_deinit(struct repetitions *repetitions)
{
    free(repetitions->firsts);
}

struct profile_series repetitions_series(const struct repetitions *repetitions, size_t index,
                                         const struct profile *profile, enum metric metric)
{
    const struct profile_series *whole = &profile->series[metric];
    size_t end = index + 1 < repetitions->count ? repetitions->firsts[index + 1] : SIZE_MAX;
    struct profile_series part = {0};
    for (size_t i = 0; i < whole->count; i++) {
        size_t process = profile->threads[whole->entries[i].thread].process;
        if (process < repetitions->firsts[index] || process >= end)
            continue;
        if (part.count++ == 0)
            part.entries = &whole->entries[i];
        weight_add(&part.total, whole->entries[i].weight);
    }
    return part;
}

static void divide(struct weight *weight, double count)
{
    weight->value /= count;
    weight->biased /= count;
    weight->variance /= count * count;
}

void repetitions_average(const struct repetitions *repetitions, struct profile *profile)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct profile_series *series = &profile->series[metric];
        divide(&series->total, (double)repetitions->count);
        for (size_t i = 0; i < series->count; i++)
            divide(&series->entries[i].weight, (double)repetitions->count);
    }
}
