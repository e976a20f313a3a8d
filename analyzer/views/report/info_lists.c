/* The parts of `profinj info` that have a row for each process, thread, module or loss. */
#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/report/info.h"
#include "analyzer/views/report/row_keys.h"
#include "analyzer/views/report/run_warnings.h"

static void add_known(struct table *table, bool is_known, uint64_t number)
{
    table_add_number(table, is_known ? (double)number : NAN);
}

static const char *process_state(const struct profile_process *process)
{
    if (process->dump->header.end == DUMP_END_EXIT || process->was_seen_to_exit)
        return "exit";
    if (process->dump->header.end == DUMP_END_EXEC)
        return "exec";
    return process->is_running ? "running" : "no exit";
}

static void add_process(struct table *table, const struct profile_process *process)
{
    const struct dump *dump = process->dump;
    const struct usage *usage = &process->status.usage;
    table_add_number(table, dump->header.pid);
    table_add_number(table, dump->header.parent_pid);
    add_known(table, dump->header.rank >= 0, dump->header.rank);
    table_add_number(table, (double)process->start_ns);
    table_add_number(table, (double)(process->end_ns - process->start_ns));
    table_add_number(table, (double)usage->user_ns);
    table_add_number(table, (double)usage->kernel_ns);
    table_add_text(table, process_state(process));
    if (process->was_seen_to_exit)
        table_add_number(table, process->seen_exit_status);
    else
        add_known(table, dump->header.end == DUMP_END_EXIT, dump->header.exit_status & 0xff);
    table_add_text(table, process->command);
    table_add_text(table, stop_cause_text(dump));
    table_add_text(table, dump->header.host);
    table_add_text(table, process->name);
    table_add_number(table, (double)usage_faults(usage));
    add_known(table, process->status.peak_resident, process->status.peak_resident);
    table_add_text(table, dump->path);
}

size_t info_processes(const struct profile *profile, size_t limit, struct table *table)
{
    table_add_column(table, "pid", "PID", COLUMN_ID);
    table_add_column(table, "parent_pid", "Parent", COLUMN_ID)->optional = true;
    table_add_column(table, "rank", "Rank", COLUMN_ID)->optional = true;
    table_add_column(table, "start_ns", "Start", COLUMN_NS)->optional = true;
    table_add_column(table, "elapsed_ns", "Elapsed", COLUMN_NS);
    table_add_column(table, "user_ns", "User", COLUMN_NS)->spare = true;
    table_add_column(table, "kernel_ns", "Kernel", COLUMN_NS)->spare = true;
    table_add_column(table, "end", "End", COLUMN_LABEL);
    table_add_column(table, "exit_status", "Status", COLUMN_ID)->optional = true;
    table_add_column(table, "command", "Command", COLUMN_PROSE);
    table_add_column(table, "stopped", "Recording stopped", COLUMN_PROSE)->optional = true;
    table_add_column(table, "host", "Host", COLUMN_TEXT)->optional = true;
    table_add_column(table, "process", NULL, COLUMN_TEXT);
    table_add_column(table, "faults", NULL, COLUMN_COUNT);
    table_add_column(table, "peak_resident_bytes", NULL, COLUMN_BYTES);
    table_add_column(table, "dump", NULL, COLUMN_PATH);
    for (size_t i = 0; i < profile->process_count && table_row_count(table) < limit; i++) {
        if (profile->processes[i].is_selected)
            add_process(table, &profile->processes[i]);
    }
    return profile->totals.process_count;
}

/* The user's line that led to pthread_create. */
static void add_creation(struct table *table, const struct profile *profile, enum node_id stack)
{
    if (!stack) {
        table_add_null(table);
        return;
    }
    const struct frame *frame = profile->nodes[profile_user_leaf(profile, stack)].frame;
    AUTO_FREE char *place =
        row_place(&(struct row){.file = frame->file, frame->line, frame->function->module});
    table_add_textf(table, "%s (%s)", symbols_short_name(profile->symbols, frame->function), place);
}

static void add_thread(struct table *table, const struct profile *profile,
                       const struct profile_thread *thread)
{
    const struct dump_thread *facts = thread->facts;
    const struct profile_process *process = &profile->processes[thread->process];
    bool has_usage = usage_cpu_ns(&facts->usage) || usage_faults(&facts->usage);
    table_add_number(table, process->dump->header.pid);
    add_known(table, facts->tid, facts->tid);
    table_add_text(table, thread->name);
    table_add_number(table, (double)thread->cpu_ns);
    table_add_number(table, profile_expected_samples(profile, thread));
    table_add_number(table, (double)thread->cpu_samples);
    table_add_number(table, (double)(thread->unsampled_ns + thread->guessed_ns));
    add_known(table, process->metrics & METRIC_BIT(METRIC_WALL), thread->wait_ns);
    add_creation(table, profile, thread->creator_stack);
    table_add_number(table, facts->end_ns != DUMP_NEVER);
    add_known(table, has_usage, facts->usage.user_ns);
    add_known(table, has_usage, facts->usage.kernel_ns);
    add_known(table, has_usage, usage_faults(&facts->usage));
    table_add_number(table, (double)facts->start_ns);
    add_known(table, facts->end_ns != DUMP_NEVER, facts->end_ns);
}

static int thread_compare(const void *left, const void *right)
{
    const struct profile_thread *a = *(const struct profile_thread *const *)left;
    const struct profile_thread *b = *(const struct profile_thread *const *)right;
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a, b);
}

size_t info_threads(const struct profile *profile, size_t limit, struct table *table)
{
    table_add_column(table, "pid", profile->totals.process_count > 1 ? "PID" : NULL, COLUMN_ID);
    table_add_column(table, "tid", "TID", COLUMN_ID);
    table_add_column(table, "thread", "Thread", COLUMN_TEXT);
    table_add_column(table, "cpu_ns", "CPU time", COLUMN_NS);
    table_add_column(table, "expected_samples", "Expected", COLUMN_COUNT)->spare = true;
    table_add_column(table, "samples", "Taken", COLUMN_COUNT);
    table_add_column(table, "unsampled_ns", "Unsampled", COLUMN_NS)->optional = true;
    table_add_column(table, "waiting_ns", "Waiting", COLUMN_NS)->optional = true;
    table_add_column(table, "created_by", "Created by", COLUMN_TEXT)->optional = true;
    table_add_column(table, "cpu_is_exact", NULL, COLUMN_BOOL);
    table_add_column(table, "user_ns", NULL, COLUMN_NS);
    table_add_column(table, "kernel_ns", NULL, COLUMN_NS);
    table_add_column(table, "faults", NULL, COLUMN_COUNT);
    table_add_column(table, "start_ns", NULL, COLUMN_NS);
    table_add_column(table, "end_ns", NULL, COLUMN_NS);
    AUTO_FREE const struct profile_thread **order = xcalloc(profile->thread_count, sizeof(*order));
    size_t count = 0;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct profile_thread *thread = &profile->threads[i];
        if (thread->is_selected && (thread->facts->tid || thread->cpu_ns))
            order[count++] = thread;
    }
    qsort(order, count, sizeof(*order), thread_compare);
    for (size_t i = 0; i < count && i < limit; i++)
        add_thread(table, profile, order[i]);
    return count;
}

static void add_module(struct table *table, const struct profile *profile,
                       const struct module *module, bool has_frames)
{
    static const char *const details[] = {[MODULE_MISSING] = "missing",
                                          [MODULE_STRIPPED] = "stripped",
                                          [MODULE_NAMES] = "names",
                                          [MODULE_LINES] = "lines"};
    table_add_text(table, module->name);
    table_add_text(table,
                   has_frames ? details[symbols_module_detail(profile->symbols, module)] : NULL);
    table_add_text(table, *module->build_id ? module->build_id : NULL);
    table_add_text(table, module->path);
}

/* Only a module that some stack passes through is opened, to see what it holds. */
size_t info_modules(const struct profile *profile, size_t limit, struct table *table)
{
    table_add_column(table, "module", "Module", COLUMN_TEXT);
    table_add_column(table, "detail", "Has", COLUMN_LABEL);
    table_add_column(table, "build_id", "Build id", COLUMN_PROSE)->optional = true;
    table_add_column(table, "path", "Path", COLUMN_PATH);
    size_t module_count = symbols_module_count(profile->symbols), count = 0;
    AUTO_FREE bool *has_frames = xcalloc(module_count, sizeof(*has_frames));
    AUTO_FREE bool *is_listed = xcalloc(module_count, sizeof(*is_listed));
    for (size_t i = 1; i < profile->node_count; i++)
        has_frames[profile->nodes[i].location->module->id] = true;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        for (size_t j = 0; process->is_selected && j < process->dump->module_count; j++) {
            const struct module *module = process->modules[j];
            if (is_listed[module->id] || process->dump->modules[j].flags & DUMP_MODULE_PROFILER)
                continue;
            is_listed[module->id] = true;
            if (count++ < limit)
                add_module(table, profile, module, has_frames[module->id] || module->is_program);
        }
    }
    return count;
}

size_t info_breaks(const struct profile *profile, size_t limit, struct table *table)
{
    table_add_column(table, "samples", "Samples", COLUMN_COUNT);
    table_add_column(table, "module", "Module", COLUMN_TEXT);
    for (size_t i = 0; i < profile->truncation_count && i < limit; i++) {
        table_add_number(table, (double)profile->truncations[i].samples);
        table_add_text(table, profile->truncations[i].module->name);
    }
    return profile->truncation_count;
}

size_t info_losses(const struct profile *profile, size_t limit, struct table *table)
{
    table_add_column(table, "kind", NULL, COLUMN_LABEL);
    table_add_column(table, "count", "Count", COLUMN_COUNT);
    table_add_column(table, "text", "What", COLUMN_NOTE);
    size_t count = 0;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        uint64_t lost = profile_losses(profile, kind);
        if (lost == 0 || count++ >= limit)
            continue;
        table_add_text(table, loss_table[kind].key);
        table_add_number(table, (double)lost);
        table_add_text(table, loss_table[kind].what);
    }
    return count;
}

size_t info_messages(const struct profile *profile, size_t limit, struct table *table)
{
    table_add_column(table, "pid", "PID", COLUMN_ID);
    table_add_column(table, "text", "Message", COLUMN_NOTE);
    size_t count = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct dump *dump = profile->processes[i].dump;
        for (size_t j = 0; profile->processes[i].is_selected && j < dump->text_count; j++) {
            if (dump->texts[j].kind != DUMP_TEXT_MESSAGE || count++ >= limit)
                continue;
            table_add_number(table, dump->header.pid);
            table_add_text(table, dump->texts[j].text);
        }
    }
    return count;
}
