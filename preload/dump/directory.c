#include "preload/dump/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "preload/dump/message.h"
#include "preload/dump/process.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/memory.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/text.h"
#include "preload/sys/usage.h"

/* The run's processes share a count of its bytes in this file, to spare each a directory scan. */
#define SIZE_FILE ".size"

enum {
    DIRECTORY_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC,
    /*
     * The process that made the directory may be alone, so it creates SIZE_FILE only beyond this.
     */
    UNCOUNTED_BYTES = 64 << 10,
};

struct run_size {
    _Atomic uint64_t bytes;
    _Atomic bool was_reported_full;
};

static char path[PATH_MAX];
static bool is_created_here;
static struct stat checked; /* the directory that the walk along the path has led to */
static struct run_size *_Atomic run_size;
static _Atomic uint64_t uncounted_bytes;

const char *directory_path(void)
{
    return path;
}

/*
 * In a directory that others can write to, follows only the user's own links, and root's unless the
 * link is the last component of PROFINJ_OUT.
 */
static bool may_follow(int parent, const struct stat *link, bool is_last)
{
    struct stat directory = {0};
    SYSCALL(SYS_fstat, parent, &directory);
    return link->st_uid == SYSCALL(SYS_geteuid) || !(directory.st_mode & (S_IWGRP | S_IWOTH)) ||
           (link->st_uid == 0 && !is_last);
}

static long open_or_create(int parent, const char *name, mode_t mode, bool *is_new)
{
    long fd = SYSCALL(SYS_openat, parent, name, DIRECTORY_FLAGS | O_NOFOLLOW);
    if (fd != -ENOENT)
        return fd;
    long result = SYSCALL(SYS_mkdirat, parent, name, mode);
    *is_new = result == 0;
    if (result < 0 && result != -EEXIST)
        return result;
    return SYSCALL(SYS_openat, parent, name, DIRECTORY_FLAGS | O_NOFOLLOW);
}

static bool is_link(int parent, const char *name, struct stat *status)
{
    return SYSCALL(SYS_newfstatat, parent, name, status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISLNK(status->st_mode);
}

static long descend(int parent, const char *name, bool is_last)
{
    bool is_new;
    struct stat link = {0};
    long fd = open_or_create(parent, name, 0777, &is_new);
    if (fd != -ENOTDIR || !is_link(parent, name, &link))
        return fd;
    if (!may_follow(parent, &link, is_last))
        return -ELOOP;
    return SYSCALL(SYS_openat, parent, name, DIRECTORY_FLAGS);
}

static long open_out(void)
{
    const char *rest = process.settings.out;
    long fd = SYSCALL(SYS_openat, AT_FDCWD, rest[0] == '/' ? "/" : ".", DIRECTORY_FLAGS);
    for (rest += strspn(rest, "/"); fd >= 0 && *rest;) {
        char name[NAME_MAX + 2];
        size_t length = strcspn(rest, "/");
        text_format(name, sizeof(name), "%.*s", (int)length, rest);
        rest += length + strspn(rest + length, "/");
        long child = descend((int)fd, name, !*rest);
        SYSCALL(SYS_close, fd);
        fd = child;
    }
    return fd;
}

/* For a forked child, whose parent has walked the path. Negative if it now leads elsewhere. */
static long open_checked(void)
{
    struct stat found = {0};
    long fd = SYSCALL(SYS_openat, AT_FDCWD, path, DIRECTORY_FLAGS | O_NOFOLLOW);
    if (fd < 0 || (SYSCALL(SYS_fstat, fd, &found) == 0 && found.st_dev == checked.st_dev &&
                   found.st_ino == checked.st_ino))
        return fd;
    SYSCALL(SYS_close, fd);
    return -ENOENT;
}

static long open_by_walk(void)
{
    const char *run = process.settings.run;
    text_format(path, sizeof(path), "%s/%s", process.settings.out, run);
    long out = open_out();
    if (out < 0)
        return out;
    struct stat link = {0};
    long fd = open_or_create((int)out, run, 0777, &is_created_here);
    if (fd == -ENOTDIR && is_link((int)out, run, &link))
        fd = -ELOOP;
    SYSCALL(SYS_close, out);
    SYSCALL(SYS_fstat, fd, &checked);
    return fd;
}

int directory_open(void)
{
    is_created_here = false;
    uncounted_bytes = 0;
    long fd = process.is_forked ? open_checked() : -ENOENT;
    return (int)(fd >= 0 ? fd : open_by_walk());
}

/* Makes an own plain file so long. Truncating to the same length would still update its inode. */
static bool prepare_shared(long fd, size_t size)
{
    struct stat status = {0};
    return SYSCALL(SYS_fstat, fd, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_nlink == 1 && status.st_uid == SYSCALL(SYS_geteuid) &&
           ((size_t)status.st_size == size || SYSCALL(SYS_ftruncate, fd, size) == 0);
}

void *directory_map_shared(int directory, const char *name, size_t size)
{
    if (usage_limit(RLIMIT_FSIZE) < size)
        return NULL;
    long fd = SYSCALL(SYS_openat, directory, name,
                      O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    long memory = -1;
    if (prepare_shared(fd, size))
        memory = SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    SYSCALL(SYS_close, fd);
    if (memory < 0)
        return NULL;
    if (memory_make_writable((void *)memory, size) == 0)
        return (void *)memory;
    memory_unmap((void *)memory, size);
    return NULL;
}

static void map_run_size(int directory)
{
    struct run_size *mapped = directory_map_shared(directory, SIZE_FILE, sizeof(*mapped));
    if (mapped)
        run_size = mapped;
}

bool directory_is_full(int directory)
{
    if (is_created_here)
        return false;
    if (!run_size)
        map_run_size(directory);
    /* The first process has at least a header and a chunk, which it has not counted. */
    if (!run_size || run_size->bytes + 2 * page_size() < process.settings.max_run_size)
        return false;
    if (!atomic_exchange(&run_size->was_reported_full, true)) {
        message_say("%s has reached PROFINJ_MAX_RUN_SIZE; new processes are not profiled", path);
        SYSCALL(SYS_mknodat, directory, DUMP_FULL_MARK, S_IFREG | 0600, 0);
    }
    return true;
}

static void map_run_size_late(void)
{
    uint64_t mask = signal_mask_block_all();
    int directory = descriptors_open_briefly(path, DIRECTORY_FLAGS | O_NOFOLLOW);
    if (directory >= 0)
        map_run_size(directory);
    descriptors_close_brief(directory);
    signal_mask_restore(mask);
}

void directory_prepare_fork(void)
{
    if (!run_size && process.settings.children && process_is_recording())
        map_run_size_late();
}

void directory_count_bytes(uint64_t bytes)
{
    uint64_t before = atomic_fetch_add(&uncounted_bytes, bytes);
    if (!run_size && before <= UNCOUNTED_BYTES && before + bytes > UNCOUNTED_BYTES)
        map_run_size_late();
    if (run_size)
        run_size->bytes += atomic_exchange(&uncounted_bytes, 0);
}

void directory_uncount_bytes(uint64_t bytes)
{
    uint64_t before = run_size ? run_size->bytes : 0;
    while (before && !atomic_compare_exchange_weak(&run_size->bytes, &before,
                                                   SATURATING_SUB(before, bytes))) {
    }
}
