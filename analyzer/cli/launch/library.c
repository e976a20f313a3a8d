#include "analyzer/cli/launch/library.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/hash.h"
#include "analyzer/cli/launch/places.h"
#include "analyzer/symbols/program.h"
#include "analyzer/views/render/messages.h"

#define LIBRARY_NAME "libprofinj.so"
#define PRELOAD_SEPARATORS " :"

/* The loader has no way to quote a separator, or the start of one of its own variables. */
static bool fits_preload(const char *path)
{
    return path[0] == '/' && !strpbrk(path, PRELOAD_SEPARATORS "$");
}

/* Relative places keep working when an installed tree is moved. */
static char *locate(void)
{
    static const char *const places[] = {
        "../preload", LIBDIR_FROM_BINDIR, ".", "../lib", "../lib64",
    };
    AUTO_FREE char *directory = realpath("/proc/self/exe", NULL);
    if (directory)
        *strrchr(directory, '/') = '\0';
    for (size_t i = 0; directory && i < ARRAY_LENGTH(places); i++) {
        AUTO_FREE char *place = xasprintf("%s/%s/" LIBRARY_NAME, directory, places[i]);
        char *path = realpath(place, NULL);
        if (path)
            return path;
    }
    char *path = realpath(LIBDIR "/" LIBRARY_NAME, NULL);
    if (!path)
        message_print("cannot find " LIBRARY_NAME " in %s/" LIBDIR_FROM_BINDIR " or " LIBDIR
                      "; install it with 'meson install'",
                      directory ? directory : ".");
    return path;
}

/* Others may read it, for a program that drops its privileges and then starts another. */
static bool make_own_directory(const char *path)
{
    struct stat status;
    if (mkdir(path, 0755) == 0)
        chmod(path, 0755);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & 022);
}

/* The link stays, since a daemon may start programs long after profinj has ended. */
static char *link_under(const char *base, const char *library)
{
    if (!base || !fits_preload(base))
        return NULL;
    unsigned hash;
    HASH_FNV(library, strlen(library), hash);
    AUTO_FREE char *directory = xasprintf("%s/profinj-%u-%08x", base, geteuid(), hash);
    AUTO_FREE char *link = xasprintf("%s/" LIBRARY_NAME, directory);
    if (!make_own_directory(directory) || (symlink(library, link) != 0 && errno != EEXIST))
        return NULL;
    AUTO_FREE char *target = realpath(link, NULL);
    return target && strcmp(target, library) == 0 ? xstrdup(link) : NULL;
}

char *library_find(void)
{
    char *library = locate();
    if (!library || fits_preload(library))
        return library;
    const char *bases[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp", "/dev/shm"};
    char *link = NULL;
    for (size_t i = 0; !link && i < ARRAY_LENGTH(bases); i++)
        link = link_under(bases[i], library);
    if (!link)
        message_print("LD_PRELOAD cannot hold the path '%s', and no link to it could be made; set "
                      "TMPDIR to a writable directory with no space or colon in its path",
                      library);
    free(library);
    return link;
}

static void append_entry(char **list, const char *entry)
{
    AUTO_FREE char *shorter = *list;
    *list = shorter ? xasprintf("%s:%s", shorter, entry) : xstrdup(entry);
}

/* The library goes before any allocator, to wrap it, but after ASan, which must be first. */
void library_preload(struct environment *environment, const char *path)
{
    const char *old = environment_get(environment, "LD_PRELOAD");
    AUTO_FREE char *entries = xstrdup(old ? old : "");
    AUTO_FREE char *list = NULL;
    char *rest = entries;
    for (const char *entry; (entry = strsep(&rest, PRELOAD_SEPARATORS));) {
        if (!*entry || strcmp(basename(entry), LIBRARY_NAME) == 0)
            continue;
        if (path && !is_asan_runtime(entry)) {
            append_entry(&list, path);
            path = NULL;
        }
        append_entry(&list, entry);
    }
    if (path)
        append_entry(&list, path);
    environment_set(environment, "LD_PRELOAD", list);
}
