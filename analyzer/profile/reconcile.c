/*
 * Compares what the kernel counted for each reaped process with what the dumps hold for it and its
 * descendants. The difference is "[exit]" where a recorded process ended, and "[unrecorded]" where
 * a program ran without the library. lineage.h has the terms.
 */
#include <sys/wait.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/escapes.h"
#include "analyzer/profile/loader.h"
#include "preload/common/compiler.h"

enum {
    /* Generous bounds on what an exit costs, for where that is all that tells it from a child. */
    MAX_EXIT_NS = 5000000,
    RESIDENT_BYTES_PER_EXIT_NS = 2,
};

/* The CPU time that the profile has for a task and the descendants that it reaped. */
struct subtotal {
    uint64_t cpu_ns;
    bool is_unknown; /* a filter or a pause leaves a part out */
};

struct reconciler {
    struct loader *loader;
    struct lineage *lineage;
    struct escapes escapes;
    struct subtotal *subtotals; /* by task */
    struct id_map dumpless;     /* the reaped pids that have no dump, by pid and host */
};

static void subtotal_add(struct subtotal *sum, struct subtotal part)
{
    sum->cpu_ns += part.cpu_ns;
    sum->is_unknown |= part.is_unknown;
}

static bool is_measured(const struct profile_process *process)
{
    return process->is_selected && !(process->dump->header.flags & DUMP_WINDOWED);
}

static bool has_final_records(const struct task *task)
{
    const struct dump_header *header = &task->last->dump->header;
    return header->end == DUMP_END_EXIT && header->stop == DUMP_STOP_NONE;
}

static bool has_escaped(const struct task *task)
{
    return task->last->dump->header.end == DUMP_END_EXEC;
}

/* Without an exit handler, each thread also loses the time since its last sample. */
static uint64_t most_exit_ns(const struct task *task)
{
    const struct dump *dump = task->last->dump;
    uint64_t interval_ns = MAX(1000000000 / MAX(dump->header.hz, 1), dump->header.kernel_tick_ns);
    return MAX_EXIT_NS + task->last->status.peak_resident / RESIDENT_BYTES_PER_EXIT_NS +
           (has_final_records(task) ? 0 : 4 * interval_ns * dump->thread_count);
}

static void add_time(struct reconciler *reconciler, struct profile_process *process,
                     const char *label, uint64_t time_ns, uint64_t cpu_ns, uint64_t kernel_ns)
{
    struct usage *totals = &reconciler->loader->profile->totals.usage;
    totals->user_ns += cpu_ns - kernel_ns;
    totals->kernel_ns += kernel_ns;
    struct sample_context user = {.time_ns = MIN(time_ns, process->end_ns)}, kernel = user;
    kernel.flags = DUMP_SAMPLE_KERNEL;
    static const enum metric metrics[] = {METRIC_CPU, METRIC_CPU_OWNERS};
    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
        series_add_label(reconciler->loader, process, metrics[i], &user, label, cpu_ns - kernel_ns);
        series_add_label(reconciler->loader, process, metrics[i], &kernel, label, kernel_ns);
    }
}

static void add_exit(struct reconciler *reconciler, struct profile_process *process, uint64_t ns)
{
    process->exit_ns += ns;
    process->status.usage.kernel_ns += ns;
    add_time(reconciler, process, "[exit]", process->end_ns, ns, ns);
}

static void add_unrecorded(struct reconciler *reconciler, struct profile_process *process,
                           const struct reap *reap, uint64_t ns)
{
    double kernel_share = (double)reap->kernel_ns / (double)MAX(reap->cpu_ns, 1);
    process->escaped_ns += ns;
    add_time(reconciler, process, "[unrecorded]", reap->time_ns, ns,
             MIN((uint64_t)(kernel_share * (double)ns), ns));
}

/*
 * An unrecorded program may have recorded descendants, whose time is in its reap. They are its
 * direct children, or else those of unknown descent that lived in its span of time and fit.
 */
static uint64_t less_descendants(struct reconciler *reconciler, uint32_t host, uint64_t from_ns,
                                 const struct reap *reap, uint64_t ns)
{
    struct task *tasks = reconciler->lineage->tasks;
    for (enum task_id *link = &tasks[NO_TASK].first_child; *link;) {
        const struct task *orphan = &tasks[*link];
        struct subtotal subtotal = reconciler->subtotals[*link];
        uint32_t parent_pid = orphan->first->dump->header.parent_pid;
        bool is_within = !orphan->is_reaped && orphan->host == host &&
                         orphan->first->start_ns >= from_ns &&
                         orphan->last->end_ns <= reap->time_ns;
        bool may_descend =
            parent_pid == reap->pid ||
            (subtotal.cpu_ns <= ns && !id_map_find(&reconciler->dumpless, parent_pid, host));
        if (is_within && may_descend) {
            ns = subtotal.is_unknown ? 0 : SATURATING_SUB(ns, subtotal.cpu_ns);
            *link = orphan->next_sibling;
        } else {
            link = &tasks[*link].next_sibling;
        }
    }
    return ns;
}

/* `ns` is what the kernel counted for a reaped task beyond its subtotal. */
static void settle_task(struct reconciler *reconciler, const struct reap *reap, uint64_t ns)
{
    struct task *task = &reconciler->lineage->tasks[reap->child];
    struct profile_process *last = task->last;
    if (last->dump->header.end == DUMP_END_NONE && reap->has_status && WIFEXITED(reap->status)) {
        last->was_seen_to_exit = true;
        last->seen_exit_status = WEXITSTATUS(reap->status);
    }
    if (reconciler->subtotals[reap->child].is_unknown)
        return;
    bool was_stopped = last->dump->header.stop != DUMP_STOP_NONE;
    if (has_final_records(task) ||
        (!has_escaped(task) && !was_stopped && ns <= most_exit_ns(task))) {
        add_exit(reconciler, last, ns);
        return;
    }
    ns = less_descendants(reconciler, task->host, task->first->start_ns + 1, reap, ns);
    add_unrecorded(reconciler, last, reap, ns);
    if (has_escaped(task))
        escapes_add_exec(&reconciler->escapes, task, ns);
    else if (!was_stopped)
        escapes_add_child(&reconciler->escapes, task, NULL, ns);
}

static void settle_dumpless(struct reconciler *reconciler, const struct task *parent,
                            const struct reap *reap, uint64_t ns)
{
    if (!is_measured(parent->last))
        return;
    ns = less_descendants(reconciler, parent->host, parent->first->start_ns + 1, reap, ns);
    add_unrecorded(reconciler, parent->last, reap, ns);
    escapes_add_child(&reconciler->escapes, parent, reap->start, ns);
}

/* The last shell of system() or popen() that had lost the run, or NULL. */
static const struct program_start *lost_shell(const struct task *task)
{
    for (size_t i = task->start_count; i-- > 0;) {
        if (task->starts[i].pid == 0 && task->starts[i].flags)
            return &task->starts[i];
    }
    return NULL;
}

/*
 * Children that were reaped past the hooks, as by system(), have only one sum in `pool`. It is
 * compared with all children that have no reap of their own. Returns the subtotal of those.
 */
static struct subtotal settle_pool(struct reconciler *reconciler, const struct task *task,
                                   struct reap pool)
{
    struct task *tasks = reconciler->lineage->tasks;
    struct subtotal sum = {0};
    uint64_t most_ns = 0;
    enum task_id escaped = NO_TASK, ended = NO_TASK;
    for (enum task_id id = task->first_child; id; id = tasks[id].next_sibling) {
        const struct profile_process *last = tasks[id].last;
        if (last->is_running || (has_final_records(task) && last->end_ns > task->last->end_ns))
            continue;
        subtotal_add(&sum, reconciler->subtotals[id]);
        most_ns += most_exit_ns(&tasks[id]);
        *(has_escaped(&tasks[id]) ? &escaped : &ended) = id;
    }
    uint64_t ns = sum.is_unknown ? 0 : SATURATING_SUB(pool.cpu_ns, sum.cpu_ns);
    pool.start = lost_shell(task);
    if (ns && escaped) {
        pool.child = escaped;
        settle_task(reconciler, &pool, ns);
        tasks[escaped].is_reaped = true;
    } else if (ns && ended && !pool.start && ns <= most_ns) {
        add_exit(reconciler, tasks[ended].last, ns);
    } else if (ns) {
        settle_dumpless(reconciler, task, &pool, ns);
    }
    return sum;
}

/* Its descendants started later, and have been settled. */
static struct subtotal settle_children(struct reconciler *reconciler, const struct task *task)
{
    struct subtotal subtotal = {task->cpu_ns, !is_measured(task->last)};
    struct reap pool = {.time_ns = task->last->end_ns};
    /* When two threads reap at once, the first record has both children and the second none. */
    uint64_t owed_ns = 0;
    for (size_t i = task->reap_count; i-- > 0;) {
        const struct reap *reap = &task->reaps[i];
        if (reap->pid == 0) {
            pool.cpu_ns += reap->cpu_ns;
            pool.kernel_ns += reap->kernel_ns;
            continue;
        }
        subtotal.cpu_ns += reap->cpu_ns;
        uint64_t known_ns = reconciler->subtotals[reap->child].cpu_ns + owed_ns;
        uint64_t ns = SATURATING_SUB(reap->cpu_ns, known_ns);
        owed_ns = SATURATING_SUB(known_ns, reap->cpu_ns);
        if (reap->child)
            settle_task(reconciler, reap, ns);
        else
            settle_dumpless(reconciler, task, reap, ns);
    }
    struct subtotal unmatched = settle_pool(reconciler, task, pool);
    /* A task whose records end early may have reaped its remaining children after that. */
    if (has_final_records(task) || pool.cpu_ns > unmatched.cpu_ns)
        subtotal.cpu_ns += pool.cpu_ns;
    else
        subtotal_add(&subtotal, unmatched);
    return subtotal;
}

/* The run's elapsed time also covers the part of the command's life in which nothing recorded. */
static void extend_elapsed(struct profile *profile, uint64_t from_ns, const struct reap *reap,
                           uint64_t elapsed_ns)
{
    uint64_t first_ns = reap->time_ns, last_ns = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        if (process->start_ns >= from_ns && process->start_ns <= reap->time_ns) {
            first_ns = MIN(first_ns, process->start_ns);
            last_ns = MAX(last_ns, process->end_ns);
        }
    }
    profile->totals.elapsed_ns += SATURATING_SUB(elapsed_ns, SATURATING_SUB(last_ns, first_ns));
}

/* `profinj record` reaped the command. */
static void settle_command(struct reconciler *reconciler, const struct exit_note *note)
{
    struct profile *profile = reconciler->loader->profile;
    uint32_t host = name_id(&reconciler->lineage->hosts, note->host);
    uint64_t from_ns = SATURATING_SUB(note->start_realtime_ns, profile->start_realtime_ns);
    struct reap reap = {
        .pid = note->pid,
        .has_status = true,
        .status = note->wait_status,
        .time_ns =
            SATURATING_SUB(note->start_realtime_ns + note->elapsed_ns, profile->start_realtime_ns),
        .cpu_ns = note->user_ns + note->kernel_ns,
        .kernel_ns = note->kernel_ns,
    };
    reap.child = lineage_reap(reconciler->lineage, host, note->pid, from_ns, reap.time_ns);
    const struct task *task = &reconciler->lineage->tasks[reap.child];
    if (reap.child) {
        settle_task(reconciler, &reap,
                    SATURATING_SUB(reap.cpu_ns, reconciler->subtotals[reap.child].cpu_ns));
    } else if (is_measured(profile->processes) && !profile->query.filter.pids.count) {
        uint64_t ns = less_descendants(reconciler, host, from_ns, &reap, reap.cpu_ns);
        add_unrecorded(reconciler, profile->processes, &reap, ns);
        escapes_add_command(&reconciler->escapes, note, ns);
    }
    if ((!reap.child || has_escaped(task)) && !profile->query.filter.pids.count)
        extend_elapsed(profile, from_ns, &reap, note->elapsed_ns);
}

/* Nobody recorded the end of these programs, so their time is unknown. */
static void note_unreaped(struct reconciler *reconciler, const struct task *task)
{
    if (!task->last->is_selected)
        return;
    if (has_escaped(task) && !task->is_reaped)
        escapes_add_exec(&reconciler->escapes, task, ESCAPE_UNKNOWN_NS);
    for (size_t i = 0; i < task->start_count; i++) {
        const struct program_start *start = &task->starts[i];
        if (!start->is_followed && start->pid && start->pid != task->last->dump->header.pid)
            escapes_add_child(&reconciler->escapes, task, start, ESCAPE_UNKNOWN_NS);
    }
}

/* If not, other dumps or older records exist, or once did, and their time would seem unrecorded. */
static bool is_whole_run(const struct profile *profile, const struct dump_files *files)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        if (dump_is_partial(profile->processes[i].dump))
            return false;
    }
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].horizon_realtime_ns)
            return false;
    }
    return !files->has_single_dump;
}

void reconcile_run(struct loader *loader, const struct dump_files *files)
{
    struct lineage *lineage = &loader->lineage;
    if (!is_whole_run(loader->profile, files))
        return;
    lineage_link(lineage);
    AUTO_FREE struct subtotal *subtotals = xcalloc(lineage->count, sizeof(*subtotals));
    struct reconciler reconciler = {loader, lineage, .subtotals = subtotals};
    escapes_init(&reconciler.escapes, loader->profile, files->is_full);
    for (const struct task *task = lineage->tasks; task < lineage->tasks + lineage->count; task++) {
        for (size_t i = 0; i < task->reap_count; i++) {
            if (task->reaps[i].pid && !task->reaps[i].child)
                id_map_put(&reconciler.dumpless, task->reaps[i].pid, task->host, 1);
        }
    }
    for (enum task_id id = lineage->count - 1; id > 0; id--)
        subtotals[id] = settle_children(&reconciler, &lineage->tasks[id]);
    for (size_t i = 0; i < files->exit_count; i++)
        settle_command(&reconciler, &files->exits[i]);
    for (enum task_id id = 1; id < lineage->count; id++)
        note_unreaped(&reconciler, &lineage->tasks[id]);
    escapes_finish(&reconciler.escapes);
    id_map_deinit(&reconciler.dumpless);
}
