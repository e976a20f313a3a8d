#include "analyzer/profile/lineage.h"

#include "analyzer/base/alloc.h"
#include "preload/common/compiler.h"

static struct task *task_for(struct lineage *lineage, struct profile_process *process)
{
    const struct dump_header *header = &process->dump->header;
    if (lineage->count == 0)
        *ARRAY_PUSH(lineage->tasks, lineage->count, lineage->capacity) = (struct task){0};
    uint32_t host = name_id(&lineage->hosts, header->host);
    enum task_id same_pid = id_map_find(&lineage->latest, header->pid, host);
    struct task *earlier = &lineage->tasks[same_pid];
    if (same_pid && earlier->last->dump->header.end == DUMP_END_EXEC &&
        !(header->flags & DUMP_FORKED))
        return earlier;
    enum task_id parent = id_map_find(&lineage->latest, header->parent_pid, host);
    id_map_put(&lineage->latest, header->pid, host, lineage->count);
    struct task *task = ARRAY_PUSH(lineage->tasks, lineage->count, lineage->capacity);
    *task = (struct task){.first = process, .host = host, .same_pid = same_pid, .parent = parent};
    return task;
}

/* The records hold running totals. Those of two threads that reap at once may be out of order. */
static void add_reap(struct task *task, const struct record *record)
{
    const struct reaped_record *reaped = &record->reaped;
    uint64_t cpu_ns = SATURATING_SUB(reaped->user_ns + reaped->kernel_ns, task->children_cpu_ns);
    uint64_t kernel_ns = SATURATING_SUB(reaped->kernel_ns, task->children_kernel_ns);
    task->children_cpu_ns += cpu_ns;
    task->children_kernel_ns += kernel_ns;
    if (reaped->flags & DUMP_REAPED_BEFORE_RUN)
        return;
    *ARRAY_PUSH(task->reaps, task->reap_count, task->reap_capacity) = (struct reap){
        .pid = reaped->pid,
        .has_status = reaped->flags & DUMP_REAPED_HAS_STATUS,
        .status = (uint16_t)reaped->status,
        .time_ns = record->context.time_ns,
        .cpu_ns = cpu_ns,
        .kernel_ns = MIN(kernel_ns, cpu_ns),
    };
}

/* As dump_next_definition(), and with the record's time. */
static bool next_record(const struct dump *dump, enum dump_kind kind, size_t *index,
                        struct record *record)
{
    if (!dump_next_definition(dump, kind, index, record))
        return false;
    record->context.time_ns = dump->definitions[*index - 1].time_ns;
    return true;
}

void lineage_add(struct lineage *lineage, struct profile_process *process)
{
    const struct dump *dump = process->dump;
    struct task *task = task_for(lineage, process);
    task->last = process;
    /* A dump that a filter leaves out is not replayed, but an exec puts the total in its header. */
    if (process->is_selected)
        task->cpu_ns += MAX(usage_cpu_ns(&process->status.usage), process->recorded_ns);
    else
        task->cpu_ns = dump->header.process_at_exec.cpu_ns;

    struct record record;
    for (size_t index = 0; next_record(dump, DUMP_REAPED, &index, &record);)
        add_reap(task, &record);
    for (size_t index = 0; next_record(dump, DUMP_PROGRAM, &index, &record);)
        *ARRAY_PUSH(task->starts, task->start_count, task->start_capacity) =
            (struct program_start){record.program.pid, record.program.flags, record.context.time_ns,
                                   .path = dump_bytes_to_string(record.program.path)};
}

/* The earliest such task, since a pid is used again only after it was reaped. */
static enum task_id find_task(const struct lineage *lineage, uint32_t host, uint32_t pid,
                              uint64_t from_ns, uint64_t to_ns, bool may_be_reaped)
{
    enum task_id found = NO_TASK;
    for (enum task_id id = id_map_find(&lineage->latest, pid, host);
         id && lineage->tasks[id].first->start_ns >= from_ns; id = lineage->tasks[id].same_pid) {
        const struct task *task = &lineage->tasks[id];
        if (task->first->start_ns <= to_ns && (may_be_reaped || !task->is_reaped))
            found = id;
    }
    return found;
}

enum task_id lineage_reap(struct lineage *lineage, uint32_t host, uint32_t pid, uint64_t from_ns,
                          uint64_t to_ns)
{
    enum task_id id = find_task(lineage, host, pid, from_ns, to_ns, false);
    lineage->tasks[id].is_reaped = true;
    return id;
}

static void link_reaps(struct lineage *lineage, struct task *task)
{
    uint64_t after_start_ns = task->first->start_ns + 1;
    struct id_map starts = {0};
    for (size_t i = 0; i < task->start_count; i++) {
        struct program_start *start = &task->starts[i];
        uint32_t earlier = id_map_find(&starts, start->pid, 0);
        if (earlier)
            task->starts[earlier - 1].is_followed = true;
        id_map_put(&starts, start->pid, 0, i + 1);
        start->is_followed =
            find_task(lineage, task->host, start->pid, after_start_ns, UINT64_MAX, true);
    }
    for (struct reap *reap = task->reaps; reap && reap < task->reaps + task->reap_count; reap++) {
        if (reap->pid == 0)
            continue;
        reap->child = lineage_reap(lineage, task->host, reap->pid, after_start_ns, reap->time_ns);
        uint32_t start = id_map_find(&starts, reap->pid, 0);
        if (start) {
            task->starts[start - 1].is_followed = true;
            reap->start = &task->starts[start - 1];
        }
    }
    id_map_deinit(&starts);
}

void lineage_link(struct lineage *lineage)
{
    for (enum task_id id = 1; id < lineage->count; id++)
        link_reaps(lineage, &lineage->tasks[id]);
    for (enum task_id id = 1; id < lineage->count; id++) {
        struct task *task = &lineage->tasks[id];
        if (task->is_reaped)
            continue;
        /* Those whose parent has no dump go on the list of task 0. */
        task->next_sibling = lineage->tasks[task->parent].first_child;
        lineage->tasks[task->parent].first_child = id;
    }
}

const struct program_start *task_last_exec(const struct task *task)
{
    for (size_t i = task->start_count;
         i-- > 0 && task->starts[i].time_ns >= task->last->start_ns;) {
        if (task->starts[i].pid == task->last->dump->header.pid)
            return &task->starts[i];
    }
    return NULL;
}

void lineage_deinit(struct lineage *lineage)
{
    for (size_t i = 0; i < lineage->count; i++) {
        struct task *task = &lineage->tasks[i];
        for (size_t j = 0; j < task->start_count; j++)
            free(task->starts[j].path);
        free(task->starts);
        free(task->reaps);
    }
    free(lineage->tasks);
    name_ids_deinit(&lineage->hosts);
    id_map_deinit(&lineage->latest);
}
