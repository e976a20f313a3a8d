#include "analyzer/symbols/search_paths.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* An absolute link under the root, as that of the dynamic loader, must not lead out of it. */
static void list_under_root(const char *root, const char *path, struct path_list *list)
{
    path_list_add(list, "%s/%s", root, path);
    AUTO_CLOSE int directory = open(root, O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
    AUTO_FREE char *real = fd >= 0 ? realpath(link, NULL) : NULL;
    if (real)
        path_list_add(list, "%s", real);
}

void search_paths_of_path(const struct module_files *files, const char *path,
                          struct path_list *list)
{
    const struct symbols_options *options = files->options;
    if (options->sysroot)
        list_under_root(options->sysroot, path, list);
    path_list_add(list, "%s", path);
    /* A directory may stand for any of those above the file. */
    for (size_t i = 0; i < options->debug_dir_count; i++) {
        for (const char *rest = path; rest; rest = rest[0] ? strchr(rest + 1, '/') : NULL)
            path_list_add(list, "%s/%s", options->debug_dirs[i], rest + (rest[0] == '/'));
    }
}

void search_paths_beside_binary(const struct module_files *files, const char *name,
                                struct path_list *list)
{
    const char *recorded = files->build->paths.paths[0];
    AUTO_FREE char *real = realpath(recorded, NULL);
    const char *binaries[] = {recorded, real, files->binary ? files->binary->path : NULL};
    for (size_t i = 0; i < ARRAY_LENGTH(binaries); i++) {
        if (!binaries[i])
            continue;
        AUTO_FREE char *directory = path_directory(binaries[i]);
        AUTO_FREE char *path = path_resolve(directory, name);
        AUTO_FREE char *hidden = xasprintf("%s/.debug/%s", directory, name);
        AUTO_FREE char *system = xasprintf(SYSTEM_DEBUG_DIR "%s", path);
        search_paths_of_path(files, path, list);
        search_paths_of_path(files, hidden, list);
        search_paths_of_path(files, system, list);
    }
}

void search_paths_of_build_id(const struct module_files *files, const char *id,
                              struct path_list *list)
{
    if (strlen(id) <= 2)
        return;
    AUTO_FREE char *binary = xasprintf(SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s", id, id + 2);
    AUTO_FREE char *debug = xasprintf("%s.debug", binary);
    search_paths_of_path(files, debug, list);
    search_paths_of_path(files, binary, list);
}

void search_paths_in_debug_dirs(const struct module_files *files, struct path_list *list)
{
    for (size_t i = 0; i < files->options->debug_dir_count; i++) {
        path_list_add(list, "%s", files->options->debug_dirs[i]);
        path_list_add_entries(list, files->options->debug_dirs[i]);
    }
}
