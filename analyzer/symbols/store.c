#include "analyzer/symbols/store.h"

#include <inttypes.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "preload/common/quantity.h"

#define DEFAULT_LIMIT (2ULL << 30)

struct cached_build {
    const char *directory;
    uint64_t used_ns;
    uint64_t size;
};

static char *cache_root(void)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache && cache[0] == '/')
        return xasprintf("%s/profinj", cache);
    return home && home[0] ? xasprintf("%s/.cache/profinj", home) : NULL;
}

char *store_split_role(uint64_t split_id)
{
    return xasprintf("%016" PRIx64 ".dwo", split_id);
}

char *store_packed_directory(const struct build *build, const char *run_directory)
{
    return xasprintf("%s/modules/%s", run_directory, build->key);
}

char *store_cache_directory(const struct build *build)
{
    AUTO_FREE char *root = cache_root();
    return root ? xasprintf("%s/modules/%s", root, build->key) : NULL;
}

void store_list_copies(const struct build *build, const char *role, struct path_list *list)
{
    for (size_t i = 0; i < build->run_directories.count; i++) {
        AUTO_FREE char *packed = store_packed_directory(build, build->run_directories.paths[i]);
        path_list_add(list, "%s/%s", packed, role);
    }
    AUTO_FREE char *cached = store_cache_directory(build);
    if (cached)
        path_list_add(list, "%s/%s", cached, role);
}

static uint64_t read_limit(const char *root, struct warnings *warnings)
{
    AUTO_FREE char *path = xasprintf("%s/max-size", root);
    AUTO_UNMAP struct cursor contents;
    struct stat status;
    if (!file_map(path, &contents, &status) || cursor_left(&contents) == 0)
        return DEFAULT_LIMIT;
    AUTO_FREE char *text = xstrndup((const char *)contents.next, cursor_left(&contents));
    text[strcspn(text, "\r\n")] = '\0';
    uint64_t limit;
    if (quantity_parse_size(text, &limit))
        return limit;
    warnings_add(warnings, "cache", "%s should hold a size such as 500M; the limit stays 2G", path);
    return DEFAULT_LIMIT;
}

static int compare_use(const void *left, const void *right)
{
    const struct cached_build *a = left, *b = right;
    return (a->used_ns > b->used_ns) - (a->used_ns < b->used_ns);
}

static void remove_build(const char *directory)
{
    AUTO_PATHS struct path_list files = {0};
    path_list_add_entries(&files, directory);
    for (size_t i = 0; i < files.count; i++)
        unlink(files.paths[i]);
    rmdir(directory);
}

bool store_make_room(uint64_t size, struct warnings *warnings)
{
    AUTO_FREE char *root = cache_root();
    if (!root)
        return false;
    uint64_t limit = read_limit(root, warnings), total = size <= limit ? size : 0;
    AUTO_FREE char *modules = xasprintf("%s/modules", root);
    AUTO_PATHS struct path_list directories = {0};
    path_list_add_entries(&directories, modules);
    AUTO_FREE struct cached_build *builds = xcalloc(directories.count, sizeof(*builds));
    size_t count = 0;
    for (size_t i = 0; i < directories.count; i++) {
        struct stat status;
        if (lstat(directories.paths[i], &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        AUTO_PATHS struct path_list files = {0};
        path_list_add_entries(&files, directories.paths[i]);
        builds[count] = (struct cached_build){directories.paths[i], file_mtime_ns(&status),
                                              path_list_file_size(&files)};
        total += builds[count++].size;
    }
    qsort(builds, count, sizeof(*builds), compare_use);
    for (size_t i = 0; i < count && total > limit; i++) {
        remove_build(builds[i].directory);
        total -= builds[i].size;
    }
    return size <= limit;
}
