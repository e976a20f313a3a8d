#include "analyzer/symbols/debug_advice.h"

#include <glob.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"
#include "analyzer/symbols/debuginfod.h"

/* Whether a line of `text` ends with `ending`. */
static bool has_line_ending(struct cursor text, const char *ending)
{
    AUTO_FREE char *line = xasprintf("%s\n", ending);
    return cursor_left(&text) && memmem(text.next, cursor_left(&text), line, strlen(line));
}

/* Where /usr is merged, dpkg may list a file with or without that prefix. */
static char *listed_path(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    const char *known = real ? real : path;
    return xstrdup(starts_with(known, "/usr/") ? known + strlen("/usr") : known);
}

static void find_packages(const char *const *paths, size_t count, struct path_list *packages)
{
    AUTO_PATHS struct path_list wanted = {0};
    for (size_t i = 0; i < count; i++)
        path_list_push(&wanted, listed_path(paths[i]));
    glob_t lists = {0};
    glob("/var/lib/dpkg/info/*.list", 0, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc && packages->count < count; i++) {
        AUTO_UNMAP struct cursor files = {0};
        struct stat status;
        if (!file_map(lists.gl_pathv[i], &files, &status))
            continue;
        const char *name = path_base(lists.gl_pathv[i]);
        size_t length = strchr(name, ':') ? strcspn(name, ":") : strlen(name) - strlen(".list");
        for (size_t k = 0; k < wanted.count; k++) {
            if (has_line_ending(files, wanted.paths[k]))
                path_list_add(packages, "%.*s-%s", (int)length, name,
                              starts_with(name, "libc6:") ? "dbg" : "dbgsym");
        }
    }
    globfree(&lists);
}

static char *install_advice(const char *const *paths, size_t count)
{
    AUTO_PATHS struct path_list packages = {0};
    find_packages(paths, count, &packages);
    if (!packages.count)
        return xstrdup("install the distribution's debug package (-debuginfo, -dbgsym or -dbg)");
    AUTO_FREE char *names = xstrdup(packages.paths[0]);
    for (size_t i = 1; i < packages.count; i++) {
        AUTO_FREE char *before = names;
        names = xasprintf("%s, %s", before, packages.paths[i]);
    }
    return xasprintf("install %s from the distribution's debug archive (a few packages have -dbg "
                     "in place of -dbgsym, and one from another archive may have neither)",
                     names);
}

static const char *distribution_server(void)
{
    static const char *const servers[][2] = {
        {"\nID=debian", "https://debuginfod.debian.net"},
        {"\nID=ubuntu", "https://debuginfod.ubuntu.com"},
        {"\nID=fedora", "https://debuginfod.fedoraproject.org"},
        {"\nID=arch", "https://debuginfod.archlinux.org"},
    };
    AUTO_UNMAP struct cursor release = {0};
    struct stat status;
    bool is_known = file_map("/etc/os-release", &release, &status);
    for (size_t i = 0; is_known && i < ARRAY_LENGTH(servers); i++) {
        if (has_line_ending(release, servers[i][0]))
            return servers[i][1];
    }
    return NULL;
}

char *distribution_debug_advice(const char *const *paths, size_t count, bool asked_debuginfod)
{
    AUTO_FREE char *install = install_advice(paths, count);
    const char *server = distribution_server();
    if (!debuginfod_obstacle())
        return asked_debuginfod ? xasprintf("debuginfod did not provide it; %s", install)
                                : xasprintf("pass --debuginfod, or %s", install);
    if (server)
        return xasprintf("pass --debuginfod with DEBUGINFOD_URLS=%s, or %s", server, install);
    return xstrdup(install);
}
