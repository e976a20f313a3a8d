/* What a dump's header and definitions say of its process and threads. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/base/text.h"
#include "analyzer/dump/replay.h"
#include "analyzer/profile/loader.h"
#include "analyzer/symbols/from_dump.h"
#include "preload/common/compiler.h"

static const char *program_name(const struct dump *dump)
{
    for (size_t i = 0; i < dump->module_count; i++) {
        if (dump->modules[i].flags & DUMP_MODULE_PROGRAM && *dump->modules[i].path)
            return path_base(dump->modules[i].path);
    }
    const struct dump_text *command = dump_text(dump, DUMP_TEXT_COMMAND);
    return command && *command->text ? path_base(command->text) : "[unknown]";
}

static char *quoted_command(const struct dump *dump, const char *name)
{
    const struct dump_text *note = dump_text(dump, DUMP_TEXT_COMMAND);
    if (!note || note->length == 0)
        return xstrdup(name);
    char *command;
    size_t length;
    FILE *out = open_memstream(&command, &length);
    if (!out)
        alloc_fail();
    for (const char *word = note->text; word < note->text + note->length;
         word += strlen(word) + 1) {
        AUTO_FREE char *quoted = text_shell_quoted(word);
        fprintf(out, "%s%s", word == note->text ? "" : " ", quoted);
    }
    if (fclose(out) != 0)
        alloc_fail();
    return command;
}

/* A pid may have been reused, so the process must also have a dump of this name mapped. */
static bool process_is_running(const struct dump *dump)
{
    struct utsname system;
    if (dump->header.end != DUMP_END_NONE || uname(&system) != 0 ||
        strcmp(system.nodename, dump->header.host) != 0)
        return false;
    AUTO_FREE char *path = xasprintf("/proc/%u/maps", dump->header.pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return false;
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    bool is_mapped = false;
    while (!is_mapped && getline(&line, &size, maps) > 0)
        is_mapped = strstr(line, path_base(dump->path)) != NULL;
    fclose(maps);
    return is_mapped;
}

/* An idle process writes nothing, so its last record may be long before its end. */
uint64_t process_alive_until_ns(const struct dump *dump, const struct dump_files *files)
{
    const struct dump_header *header = &dump->header;
    if (header->end != DUMP_END_NONE || header->stop != DUMP_STOP_NONE)
        return 0;
    for (size_t i = 0; i < files->exit_count; i++) {
        const struct exit_note *note = &files->exits[i];
        uint64_t start_ns = header->start_realtime_ns - note->start_realtime_ns;
        if (note->pid == header->pid && strcmp(note->host, header->host) == 0 &&
            start_ns < note->elapsed_ns)
            return dump->offset_ns + note->elapsed_ns - start_ns;
    }
    if (!process_is_running(dump))
        return 0;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t now_ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
    return dump->offset_ns + SATURATING_SUB(now_ns, header->start_realtime_ns);
}

static void add_modules(struct profile *profile, struct profile_process *process)
{
    const struct dump *dump = process->dump;
    process->modules = xcalloc(dump->module_count, sizeof(*process->modules));
    for (size_t i = 0; i < dump->module_count; i++)
        process->modules[i] = symbols_dump_module(profile->symbols, dump, &dump->modules[i]);
}

static void add_threads(struct loader *loader, const struct profile_process *process)
{
    struct profile *profile = loader->profile;
    const struct dump *dump = process->dump;
    /* In wall mode, thread 0 is the library's own sampler. */
    const char *unknown = dump->header.modes & DUMP_MODE_WALL ? "[profiler]" : "[unknown thread]";
    for (size_t i = 0; i < dump->thread_count; i++) {
        const struct dump_thread *facts = &dump->threads[i];
        struct profile_thread *thread =
            ARRAY_PUSH(profile->threads, profile->thread_count, loader->thread_capacity);
        *thread = (struct profile_thread){
            .facts = facts,
            .name = i ? process->name : unknown,
            .process = process - profile->processes,
            .creator = process->first_thread + (facts->creator ? facts->creator : i),
            .is_main = i && facts->tid == dump->header.pid,
        };
        if (facts->name && *facts->name)
            thread->name = facts->name;
        thread->is_selected =
            process->is_selected && filter_selects_thread(&profile->query.filter, thread);
    }
}

static uint32_t metrics_in_dump(const struct observer_table *table, const struct dump *dump)
{
    uint32_t metrics = metrics_of_modes(dump->header.modes);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (table->metrics[metric].is_in_dump && !table->metrics[metric].is_in_dump(dump))
            metrics &= ~METRIC_BIT(metric);
    }
    return metrics;
}

struct profile_process *process_add(struct loader *loader, struct dump *dump)
{
    struct profile *profile = loader->profile;
    struct profile_process *process = &profile->processes[profile->process_count++];
    *process = (struct profile_process){
        .dump = dump,
        .name = program_name(dump),
        .metrics = metrics_in_dump(loader->table, dump),
        .first_thread = profile->thread_count,
        .is_running = process_is_running(dump),
        .start_ns = dump->offset_ns,
        .end_ns = dump->offset_ns,
    };
    process->command = quoted_command(dump, process->name);
    process_name_program(process);
    process->is_selected = filter_selects_process(&profile->query.filter, process);
    add_modules(profile, process);
    add_threads(loader, process);
    if (!process->is_selected)
        process_open_jit(profile, process, false);
    return process;
}

/* A runtime announces its jitdump by mapping it. Returns NULL where none did. */
static char *find_jitdump(struct dump *dump)
{
    char *found = NULL;
    struct replay *replay = replay_create(dump, KIND_BIT(DUMP_MAP), REPLAY_BY_WRITER);
    const struct record *records;
    for (size_t count; !found && (count = replay_next(replay, &records));) {
        for (size_t i = 0; i < count && !found; i++) {
            char *path = dump_bytes_to_string(records[i].map.path);
            if (fnmatch("jit-[0-9]*.dump", path_base(path), 0) == 0)
                found = path;
            else
                free(path);
        }
    }
    replay_destroy(replay);
    return found;
}

void process_open_jit(struct profile *profile, struct profile_process *process, bool has_frames)
{
    AUTO_FREE char *jitdump = has_frames ? find_jitdump(process->dump) : NULL;
    process->jit = symbols_dump_jit(profile->symbols, process->dump, jitdump);
}

void loader_count_calls(struct loader *loader, const struct function *function, uint64_t count)
{
    struct profile *profile = loader->profile;
    uint32_t id = id_map_intern(&loader->call_ids, function->id, 0);
    if (id > profile->call_count)
        ARRAY_PUSH(profile->calls, profile->call_count, loader->call_capacity)->function = function;
    profile->calls[id - 1].count += count;
}
