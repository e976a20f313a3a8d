#include "analyzer/symbols/jit_files.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"

/* File times come from a coarse clock, or from a file server's. */
#define CLOCK_SLACK_NS 1000000000ULL

static char *file_name(const struct jit_process *info, enum jit_format format)
{
    return xasprintf(format == JIT_DUMP ? "jit-%" PRIu32 ".dump" : "perf-%" PRIu32 ".map",
                     info->pid);
}

static char *kept_path(const struct jit_process *info, enum jit_format format)
{
    AUTO_FREE char *name = file_name(info, format);
    return xasprintf("%s/jit/host-%s/%s", info->run_directory, path_base(info->host), name);
}

/* LLVM makes a directory with a random name for each process. */
static void list_llvm_dumps(const char *root, const char *name, struct path_list *list)
{
    AUTO_FREE char *parent = xasprintf("%s/.debug/jit", root);
    AUTO_PATHS struct path_list directories = {0};
    path_list_add_entries(&directories, parent);
    for (size_t i = 0; i < directories.count; i++)
        path_list_push(list, xasprintf("%s/%s", directories.paths[i], name));
}

static void list_originals(const struct jit_process *info, enum jit_format format,
                           struct path_list *list)
{
    AUTO_FREE char *name = file_name(info, format);
    if (format == JIT_DUMP && info->jitdump_path)
        path_list_add(list, "%s", info->jitdump_path);
    path_list_add(list, "/tmp/%s", name);
    if (format == JIT_PERF_MAP)
        return;
    const char *roots[] = {info->directory, info->run_directory, getenv("JITDUMPDIR"),
                           getenv("HOME")};
    for (size_t i = 0; i < ARRAY_LENGTH(roots); i++) {
        if (roots[i]) {
            path_list_add(list, "%s/%s", roots[i], name);
            list_llvm_dumps(roots[i], name, list);
        }
    }
}

/* Process ids are used again, and anyone may leave a file in /tmp. */
static bool is_from_process(const struct jit_process *info, const char *path)
{
    struct stat file, run;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || stat(info->run_directory, &run) != 0)
        return false;
    uint64_t written_ns = file_mtime_ns(&file);
    return (file.st_uid == run.st_uid || file.st_uid == geteuid() || file.st_uid == 0) &&
           written_ns + CLOCK_SLACK_NS >= info->start_realtime_ns &&
           (info->end_realtime_ns == 0 ||
            written_ns <= info->end_realtime_ns + 60 * CLOCK_SLACK_NS);
}

/* Whether the process wrote more after the copy was made. */
static bool extends(const char *original, const char *copy)
{
    AUTO_UNMAP struct cursor longer = {0};
    AUTO_UNMAP struct cursor shorter = {0};
    struct stat status;
    return file_map(original, &longer, &status) && file_map(copy, &shorter, &status) &&
           cursor_left(&longer) > cursor_left(&shorter) &&
           (cursor_left(&shorter) == 0 ||
            memcmp(longer.next, shorter.next, cursor_left(&shorter)) == 0);
}

static bool is_this_host(const char *host)
{
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof(own) - 1);
    return strcmp(own, host) == 0;
}

char *jit_file_find(const struct jit_process *info, enum jit_format format)
{
    AUTO_FREE char *kept = kept_path(info, format);
    bool is_kept = file_is_regular(kept);
    AUTO_PATHS struct path_list originals = {0};
    list_originals(info, format, &originals);
    for (size_t i = 0; i < originals.count; i++) {
        const char *path = originals.paths[i];
        /* Each host has a /tmp of its own, but may share the other places. */
        bool is_local = strrchr(path, '/') == path + strlen("/tmp") && starts_with(path, "/tmp/");
        if (is_from_process(info, path) && (!is_local || is_this_host(info->host)) &&
            (!is_kept || extends(path, kept)))
            return xstrdup(path);
    }
    return is_kept ? xstrdup(kept) : NULL;
}

bool jit_file_keep(const struct jit_process *info, enum jit_format format)
{
    AUTO_FREE char *kept = kept_path(info, format);
    AUTO_FREE char *best = jit_file_find(info, format);
    return !best || strcmp(best, kept) == 0 || file_copy(best, kept);
}
