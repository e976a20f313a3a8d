#include "preload/runtime/environment.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "preload/dump/message.h"
#include "preload/dump/process.h"
#include "preload/runtime/parent_run.h"
#include "preload/runtime/run_name.h"
#include "preload/sys/env.h"
#include "preload/sys/loader.h"
#include "preload/sys/text.h"
#include "preload/unwind/rules/jit_objects.h"

enum {
    MAX_VARIABLES = 64,
    MAX_QUOTED = 200,
};

static const char *start_directory;

/* SETTINGS_ORIGIN, whose fields are numbers with colons between. */
static struct {
    uint64_t pid;
    uint64_t start_ns;
    uint64_t errors_hash; /* a hash of the bad settings that have been reported */
    uint64_t has_failed;
} origin;

/* Copies of the PROFINJ_ variables. */
static const char *variables[MAX_VARIABLES];
static size_t variable_count;

static char command[DUMP_MAX_TEXT];
static size_t command_size;

static bool has_jit_option;

static bool has_name(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=';
}

static void copy_variables(void)
{
    for (char **entry = environ; entry && *entry && variable_count < MAX_VARIABLES; entry++) {
        if (strncmp(*entry, SETTINGS_PREFIX, strlen(SETTINGS_PREFIX)) != 0 ||
            !strchr(*entry, '=') || has_name(*entry, SETTINGS_ORIGIN) ||
            has_name(*entry, SETTINGS_RECORD_SELF) || has_name(*entry, SETTINGS_JIT) ||
            has_name(*entry, SETTINGS_RECORDER))
            continue;
        variables[variable_count] = env_copy(*entry);
        variable_count += variables[variable_count] != NULL;
    }
}

static const struct setting *setting_of(const char *entry)
{
    const char *name = entry + strlen(SETTINGS_PREFIX);
    return setting_find(name, strchr(name, '=') - name);
}

static bool starts_at_home(const char *path)
{
    return path[0] == '~' && (path[1] == '/' || path[1] == '\0');
}

static bool lacks_home(const char *entry)
{
    return has_name(entry, SETTINGS_PREFIX "OUT") && starts_at_home(strchr(entry, '=') + 1) &&
           !env_get("HOME");
}

static bool apply(const char *entry)
{
    const struct setting *setting = setting_of(entry);
    return setting && !lacks_home(entry) &&
           setting_parse(setting, strchr(entry, '=') + 1, &process.settings);
}

static void report_bad(const char *entry, enum message_route route)
{
    const struct setting *setting = setting_of(entry);
    if (setting) {
        message_send(route, "ignoring %.*s: expected %s", MAX_QUOTED, entry,
                     lacks_home(entry) ? "HOME to be set" : setting->accepted);
        return;
    }
    char names[256];
    size_t length = 0;
    for (size_t i = 0; i < settings_count; i++)
        length += text_format(names + length, sizeof(names) - length, "%s%s", i ? ", " : "",
                              settings_table[i].name);
    message_send(route, "ignoring %.*s, which is no setting: " SETTINGS_PREFIX " goes before %s",
                 (int)MIN(strcspn(entry, "="), MAX_QUOTED), entry, names);
}

/* Returns a hash of the bad settings that does not depend on their order, or 0 if all are good. */
static uint64_t apply_variables(void)
{
    uint64_t errors_hash = 0;
    settings_init(&process.settings);
    for (size_t i = 0; i < variable_count; i++)
        errors_hash += apply(variables[i]) ? 0 : text_hash(1, variables[i]);
    return errors_hash + (process.settings.toggle == process.settings.signal);
}

static void report_bad_variables(enum message_route route)
{
    for (size_t i = 0; i < variable_count; i++) {
        if (!apply(variables[i]))
            report_bad(variables[i], route);
    }
    if (process.settings.toggle == process.settings.signal) {
        message_send(
            route, "ignoring PROFINJ_TOGGLE: expected a signal other than that of PROFINJ_SIGNAL");
        process.settings.toggle = 0;
    }
}

static void read_origin(void)
{
    const char *text = env_get(SETTINGS_ORIGIN);
    uint64_t *fields[] = {&origin.pid, &origin.start_ns, &origin.errors_hash, &origin.has_failed};
    for (size_t i = 0; text && process.settings.run && i < COUNT_OF(fields); i++) {
        *fields[i] = text_take_number(&text);
        text += *text == ':';
    }
    if (!origin.pid)
        origin.pid = parent_run_join() ? SYSCALL(SYS_getppid) : process.pid;
    if (!origin.start_ns || origin.start_ns > clock_origin.monotonic_ns)
        origin.start_ns = clock_origin.monotonic_ns;
    process.is_first = origin.pid == process.pid;
    process.run_start_ns = origin.start_ns;
    process.ancestor_failed = origin.has_failed;
}

/* The result is `path` itself where it is absolute, or cannot be made so. */
static const char *make_absolute(const char *path)
{
    if (path[0] == '/' || start_directory[0] != '/')
        return path;
    char joined[2 * PATH_MAX];
    const char *directory = start_directory[1] ? start_directory : "";
    text_format(joined, sizeof(joined), "%s/%s", directory,
                strncmp(path, "./", 2) == 0 ? path + 2 : path);
    const char *copy = env_copy(joined);
    return copy ? copy : path;
}

static const char *expand_home(const char *path)
{
    if (!starts_at_home(path))
        return path;
    char joined[2 * PATH_MAX];
    text_format(joined, sizeof(joined), "%s%s", env_get("HOME"), path + 1);
    const char *copy = env_copy(joined);
    return copy ? copy : path;
}

static void find_paths(void)
{
    char path[PATH_MAX];
    bool is_known = SYSCALL(SYS_getcwd, path, sizeof(path)) > 0;
    const char *copy = is_known ? env_copy(path) : NULL;
    start_directory = copy ? copy : "";

    long length = SYSCALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof(path) - 1);
    path[MAX(length, 0)] = '\0';
    copy = length > 0 ? env_copy(path) : NULL;
    process.program = copy ? copy : make_absolute((const char *)getauxval(AT_EXECFN));
}

const char *environment_directory(void)
{
    return start_directory;
}

static bool is_the_analyzer(void)
{
    const char *slash = strrchr(process.program, '/');
    return slash && strcmp(slash + 1, "profinj") == 0;
}

bool environment_read(void)
{
    find_paths();
    if (getauxval(AT_SECURE) || (is_the_analyzer() && !env_get(SETTINGS_RECORD_SELF)))
        return false;
    copy_variables();
    has_jit_option = env_get(SETTINGS_JIT);
    if (has_jit_option)
        jit_objects_enable();
    uint64_t errors_hash = apply_variables();
    read_origin();
    if (!process.is_first && !process.settings.children)
        return false;
    if (errors_hash)
        report_bad_variables(errors_hash == origin.errors_hash ? MESSAGE_DUMP : MESSAGE_STDERR);
    origin.errors_hash = errors_hash;

    const char *recorder = env_get(SETTINGS_RECORDER);
    process.recorder = recorder ? env_copy(recorder) : NULL;
    process.rank = run_rank();
    process.settings.out = make_absolute(expand_home(process.settings.out));
    if (!process.settings.run) {
        static char name[NAME_MAX + 1];
        run_name_make(name);
        process.settings.run = name;
    }
    return true;
}

/* A child that changes directory would not find a library that was given by a relative path. */
static void make_preload_absolute(void)
{
    struct loaded_module own;
    const char *list = env_get("LD_PRELOAD");
    if (!list || !loader_find_module((uintptr_t)&origin, &own))
        return;
    const char *name = own.map->l_name;
    const char *place = name[0] != '/' && strchr(name, '/') ? strstr(list, name) : NULL;
    if (!place || (place != list && !strchr(" :", place[-1])) || strpbrk(start_directory, " :") ||
        strlen(list) >= PATH_MAX)
        return;
    char changed[3 * PATH_MAX];
    text_format(changed, sizeof(changed), "%.*s%s%s", (int)(place - list), list,
                make_absolute(name), place + strlen(name));
    env_set("LD_PRELOAD", changed);
}

void environment_export(bool has_dump)
{
    char **original = environ;
    char text[96];
    text_format(text, sizeof(text), "%lu:%lu:%lu:%u", origin.pid, origin.start_ns,
                origin.errors_hash, origin.has_failed || (process.is_first && !has_dump));
    env_set(SETTINGS_PREFIX "OUT", process.settings.out);
    env_set(SETTINGS_PREFIX "RUN", process.settings.run);
    env_set(SETTINGS_ORIGIN, text);
    make_preload_absolute();
    parent_run_leave_mark(original);
}

void environment_keep_command(int count, char **arguments)
{
    for (int i = 0; i < count && arguments[i] && command_size < sizeof(command); i++)
        command_size += text_format(command + command_size, sizeof(command) - command_size, "%s",
                                    arguments[i]) +
                        1;
}

void environment_record(struct writer *writer)
{
    WRITE_RECORD(writer, DUMP_TEXT, .kind = DUMP_TEXT_DIRECTORY,
                 .text = {start_directory, strlen(start_directory)});
    for (size_t i = 0; i < variable_count; i++) {
        if (setting_of(variables[i]))
            WRITE_RECORD(writer, DUMP_TEXT, .kind = DUMP_TEXT_SETTING,
                         .text = {variables[i], strlen(variables[i])});
    }
    static const char jit[] = SETTINGS_JIT "=on";
    if (has_jit_option)
        WRITE_RECORD(writer, DUMP_TEXT, .kind = DUMP_TEXT_SETTING, .text = {jit, strlen(jit)});
    environment_record_command(writer);
}

void environment_record_command(struct writer *writer)
{
    if (command_size)
        WRITE_RECORD(writer, DUMP_TEXT, .kind = DUMP_TEXT_COMMAND, .text = {command, command_size});
}
