#include "analyzer/cli/launch/run_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "preload/common/ring_format.h"

typedef bool dump_visitor(int fd, const struct dump_header *header, const void *context);

static bool is_from_this_host(const struct dump_header *header)
{
    struct utsname system;
    return uname(&system) == 0 && strncmp(header->host, system.nodename, sizeof(header->host)) == 0;
}

static bool read_header(int fd, struct dump_header *header)
{
    return pread(fd, header, sizeof(*header), 0) == sizeof(*header) &&
           memcmp(header->magic, DUMP_MAGIC, sizeof(header->magic)) == 0 &&
           header->version <= DUMP_NEWEST_VERSION;
}

/* Visits this host's dumps whose names match, until the visitor returns true. */
static bool visit_dumps(const char *directory, const char *pattern, dump_visitor *visit,
                        const void *context)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return false;
    bool done = false;
    for (const struct dirent *entry; !done && (entry = readdir(listing));) {
        if (fnmatch(pattern, entry->d_name, 0) != 0)
            continue;
        int fd = openat(dirfd(listing), entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
        if (fd < 0)
            continue;
        struct dump_header header;
        done =
            read_header(fd, &header) && is_from_this_host(&header) && visit(fd, &header, context);
        close(fd);
    }
    closedir(listing);
    return done;
}

static bool is_of_child(int fd, const struct dump_header *header, const void *context)
{
    (void)fd;
    const struct child *child = context;
    return (pid_t)header->pid == child->pid &&
           header->start_realtime_ns >= child->start_realtime_ns;
}

char *run_directory_find(const char *out, const char *name, const struct child *child)
{
    if (name) {
        AUTO_FREE char *named = xasprintf("%s/%s", out, name);
        return access(named, R_OK) == 0 ? xstrdup(named) : NULL;
    }
    DIR *listing = opendir(out);
    if (!listing)
        return NULL;
    AUTO_FREE char *pattern = xasprintf("*.%d.*" DUMP_SUFFIX, (int)child->pid);
    char *found = NULL;
    for (const struct dirent *entry; !found && (entry = readdir(listing));) {
        AUTO_FREE char *run = xasprintf("%s/%s", out, entry->d_name);
        if (strcmp(entry->d_name, "..") != 0 && visit_dumps(run, pattern, is_of_child, child))
            found = xstrdup(run);
    }
    closedir(listing);
    return found;
}

/* As in the library, another user's symbolic link is not followed. */
char *run_directory_create(const char *out, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", out, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        struct stat status;
        *slash = '\0';
        mkdir(path, 0777);
        if (lstat(path, &status) != 0 ||
            (S_ISLNK(status.st_mode) && status.st_uid != geteuid() && status.st_uid != 0))
            return NULL;
        *slash = '/';
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST ? xstrdup(path) : NULL;
}

/*
 * Cutting the file under a live writer would lose the rest of its profile. A pid means nothing
 * across namespaces, but a lease is refused while anyone else has the file open or mapped.
 */
static bool is_abandoned(int fd, const struct dump_header *header)
{
    if (header->end == DUMP_END_EXIT)
        return true;
    if (!is_from_this_host(header))
        return false;
    if (kill((pid_t)header->pid, 0) == 0 || errno != ESRCH)
        return false;
    /* Whoever opens the file meanwhile has us signalled, and SIGIO would kill. */
    fcntl(fd, F_SETSIG, SIGURG);
    return fcntl(fd, F_SETLEASE, F_WRLCK) == 0 || errno != EAGAIN;
}

/* Returns true, to stop, where files cannot be cut. They can be read all the same. */
static bool cut_to_size(int fd, const struct dump_header *header, const void *context)
{
    (void)context;
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size <= header->size ||
        !is_abandoned(fd, header))
        return false;
    /* The writer may have gone on between the reading of the header and its end. */
    struct dump_header last;
    return pread(fd, &last, sizeof(last), 0) == sizeof(last) && last.size >= DUMP_PAGE &&
           ftruncate(fd, (off_t)last.size) != 0;
}

void run_directory_tidy(const char *directory)
{
    visit_dumps(directory, "*" DUMP_SUFFIX, cut_to_size, NULL);
}

void run_directory_cut_dump(const char *path)
{
    struct dump_header header;
    int fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    if (read_header(fd, &header))
        cut_to_size(fd, &header, NULL);
    close(fd);
}
