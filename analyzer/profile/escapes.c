#include "analyzer/profile/escapes.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "preload/common/settings.h"

void escapes_init(struct escapes *escapes, struct profile *profile, bool run_is_full)
{
    *escapes = (struct escapes){.profile = profile, .run_is_full = run_is_full};
}

/* Programs with the same name and cause share an entry. Children with no name go by the parent's.
 */
static void add(struct escapes *escapes, const char *program, const char *problem,
                struct profile_escape escape)
{
    struct profile *profile = escapes->profile;
    AUTO_FREE char *key =
        xasprintf("%d %d %s", escape.cause, *program != 0, *program ? program : escape.by->name);
    uint32_t id = name_id(&escapes->ids, key);
    if (id > profile->escape_count)
        *ARRAY_PUSH(profile->escapes, profile->escape_count, escapes->capacity) =
            (struct profile_escape){.program = *program ? xstrdup(program) : NULL,
                                    .problem = *problem ? xstrdup(problem) : NULL,
                                    .by = escape.by,
                                    .cause = escape.cause};
    struct profile_escape *entry = &profile->escapes[id - 1];
    entry->count++;
    if (escape.cpu_ns == ESCAPE_UNKNOWN_NS)
        entry->has_unknown_time = true;
    else
        entry->cpu_ns += escape.cpu_ns;
}

static enum escape_cause cause_of(const struct escapes *escapes, const struct dump *dump,
                                  const struct program_start *start, bool is_child)
{
    struct settings settings;
    settings_init(&settings);
    const char *children = dump_setting(dump, "CHILDREN");
    setting_parse(setting_find("CHILDREN", strlen("CHILDREN")), children ? children : "",
                  &settings);
    if (is_child && !settings.children)
        return ESCAPE_CHILDREN_OFF;
    if (start && start->flags && settings.forces_children)
        return ESCAPE_DESPITE_FORCE;
    if (start && start->flags)
        return start->flags & DUMP_PROGRAM_LOST_LIBRARY ? ESCAPE_LOST_LIBRARY : ESCAPE_LOST_RUN;
    return escapes->run_is_full ? ESCAPE_RUN_FULL : ESCAPE_NOT_LOADED;
}

static void add_start(struct escapes *escapes, const struct task *task,
                      const struct program_start *start, bool is_child, uint64_t cpu_ns)
{
    add(escapes, start ? start->path : "", "",
        (struct profile_escape){.by = task->last,
                                .cause = cause_of(escapes, task->last->dump, start, is_child),
                                .cpu_ns = cpu_ns});
}

void escapes_add_exec(struct escapes *escapes, const struct task *task, uint64_t cpu_ns)
{
    add_start(escapes, task, task_last_exec(task), false, cpu_ns);
}

void escapes_add_child(struct escapes *escapes, const struct task *parent,
                       const struct program_start *start, uint64_t cpu_ns)
{
    add_start(escapes, parent, start, true, cpu_ns);
}

void escapes_add_command(struct escapes *escapes, const struct exit_note *note, uint64_t cpu_ns)
{
    add(escapes, note->program, note->problem,
        (struct profile_escape){
            .by = escapes->profile->processes,
            .cause = escapes->run_is_full && !*note->problem ? ESCAPE_RUN_FULL : ESCAPE_NOT_LOADED,
            .cpu_ns = cpu_ns});
}

static int escape_compare(const void *left, const void *right)
{
    const struct profile_escape *a = left, *b = right;
    if (a->cpu_ns != b->cpu_ns)
        return COMPARE(b->cpu_ns, a->cpu_ns);
    return strcmp(a->program ? a->program : "", b->program ? b->program : "");
}

void escapes_finish(struct escapes *escapes)
{
    struct profile *profile = escapes->profile;
    if (profile->escape_count)
        qsort(profile->escapes, profile->escape_count, sizeof(*profile->escapes), escape_compare);
    name_ids_deinit(&escapes->ids);
}
