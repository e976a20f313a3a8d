#include "analyzer/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"

char *hex_string(const uint8_t *data, size_t size)
{
    char *text = xcalloc(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", data[i]);
    return text;
}

void path_list_push(struct path_list *list, char *path)
{
    *ARRAY_PUSH(list->paths, list->count, list->capacity) = path;
}

void path_list_add(struct path_list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *path = xvasprintf(format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->paths[i], path) == 0) {
            free(path);
            return;
        }
    }
    path_list_push(list, path);
}

void path_list_add_entries(struct path_list *list, const char *directory)
{
    DIR *stream = opendir(directory);
    if (!stream)
        return;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        if (entry->d_name[0] != '.')
            path_list_push(list, xasprintf("%s/%s", directory, entry->d_name));
    }
    closedir(stream);
}

uint64_t path_list_file_size(const struct path_list *list)
{
    uint64_t size = 0;
    struct stat status;
    for (size_t i = 0; i < list->count; i++)
        size += stat(list->paths[i], &status) == 0 ? status.st_size : 0;
    return size;
}

void path_list_deinit(struct path_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
    *list = (struct path_list){0};
}

bool file_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

uint64_t file_mtime_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}

void close_keeping_errno(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

/* Paths come from dumps and binaries, so a pipe or a device must not be opened. */
static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0)
        return -1;
    if (!S_ISREG(status->st_mode)) {
        errno = S_ISDIR(status->st_mode) ? EISDIR : ENODEV;
        return -1;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0)
        fstat(fd, status);
    return fd;
}

bool file_map(const char *path, struct cursor *contents, struct stat *status)
{
    *contents = (struct cursor){0};
    AUTO_CLOSE int fd = open_regular(path, status);
    if (fd < 0 || status->st_size == 0)
        return fd >= 0;
    void *data =
        mmap(NULL, status->st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (data == MAP_FAILED)
        return false;
    *contents = cursor_over(data, status->st_size);
    return true;
}

bool file_map_again(const char *path, const struct stat *status, void *address)
{
    struct stat now;
    AUTO_CLOSE int fd = open_regular(path, &now);
    if (fd < 0 || now.st_dev != status->st_dev || now.st_ino != status->st_ino ||
        now.st_size != status->st_size)
        return false;
    if (mmap(address, now.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED,
             fd, 0) == MAP_FAILED)
        alloc_fail();
    return true;
}

void file_unmap(struct cursor *contents)
{
    if (contents->next)
        munmap((void *)contents->next, cursor_left(contents));
    *contents = (struct cursor){0};
}

static bool make_parents(const char *path)
{
    AUTO_FREE char *parent = path_directory(path);
    if (mkdir(parent, 0700) == 0 || errno == EEXIST)
        return true;
    return errno == ENOENT && strcmp(parent, path) != 0 && make_parents(parent) &&
           (mkdir(parent, 0700) == 0 || errno == EEXIST);
}

static bool copy_contents(int from, int to, off_t size)
{
    /* Past the limit, a write would kill us with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    while (size > 0) {
        /* The first shares blocks where the file system can; the second crosses file systems. */
        ssize_t copied = copy_file_range(from, NULL, to, NULL, size, 0);
        if (copied <= 0)
            copied = sendfile(to, from, NULL, size);
        if (copied == 0)
            errno = EIO;
        if (copied <= 0)
            return false;
        size -= copied;
    }
    return true;
}

bool file_copy(const char *from, const char *to)
{
    struct stat status;
    AUTO_CLOSE int source = open_regular(from, &status);
    if (source < 0)
        return false;
    if (!make_parents(to))
        return false;
    AUTO_FREE char *directory = path_directory(to);
    AUTO_FREE char *temporary = xasprintf("%s/partial-XXXXXX", directory);
    AUTO_CLOSE int target = mkostemp(temporary, O_CLOEXEC);
    if (target < 0)
        return false;
    const struct timespec times[] = {{.tv_nsec = UTIME_NOW}, status.st_mtim};
    if (copy_contents(source, target, status.st_size) && futimens(target, times) == 0 &&
        rename(temporary, to) == 0)
        return true;
    int saved = errno;
    unlink(temporary);
    errno = saved;
    return false;
}
