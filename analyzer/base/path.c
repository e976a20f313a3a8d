#include "analyzer/base/path.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/base/alloc.h"

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (starts_with(text, *prefixes))
            return true;
    }
    return false;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? xstrndup(path, slash == path ? 1 : slash - path) : xstrdup(".");
}

char *path_resolve(const char *directory, const char *path)
{
    AUTO_FREE char *joined = path[0] == '/' || !directory || !directory[0]
                                 ? xstrdup(path)
                                 : xasprintf("%s/%s", directory, path);
    char *result = xcalloc(strlen(joined) + 2, 1);
    size_t root = joined[0] == '/', length = root, removable = 0;
    result[0] = '/';
    char *state;
    for (char *part = strtok_r(joined, "/", &state); part; part = strtok_r(NULL, "/", &state)) {
        bool is_parent = strcmp(part, "..") == 0;
        if (is_parent && removable > 0) {
            while (length > root && result[--length] != '/')
                continue;
            removable--;
        } else if (strcmp(part, ".") != 0 && !(is_parent && root)) {
            length += sprintf(result + length, "%s%s", length > root ? "/" : "", part);
            removable += !is_parent;
        }
    }
    result[length] = '\0';
    return result;
}

char *path_expand_home(const char *path)
{
    if (strcmp(path, "~") != 0 && !starts_with(path, "~/"))
        return xstrdup(path);
    const char *home = getenv("HOME");
    return home && *home ? xasprintf("%s%s", home, path + 1) : NULL;
}
