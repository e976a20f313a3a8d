#include "analyzer/cli/doctor/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "preload/common/format.h"
#include "preload/common/mapping_error.h"

#define TEMPLATE "profinj-doctor-XXXXXX"

enum {
    MAX_OPEN_DIRECTORIES = 8
};

static int try_mapping(int fd)
{
    int error = posix_fallocate(fd, 0, DUMP_PAGE);
    if (error)
        return error;
    void *page = mmap(NULL, DUMP_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return dump_mapping_error(errno);
    munmap(page, DUMP_PAGE);
    return 0;
}

int scratch_try_dump(const char *directory)
{
    AUTO_FREE char *path = xasprintf("%s/" TEMPLATE, directory);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return errno;
    int error = try_mapping(fd);
    close(fd);
    unlink(path);
    return error;
}

static bool is_suitable(const char *directory)
{
    struct statvfs mount;
    return directory && statvfs(directory, &mount) == 0 && !(mount.f_flag & ST_NOEXEC) &&
           scratch_try_dump(directory) == 0;
}

char *scratch_create(void)
{
    const char *bases[] = {getenv("TMPDIR"), "/tmp", "/dev/shm", "/var/tmp", ".", getenv("HOME")};
    for (size_t i = 0; i < ARRAY_LENGTH(bases); i++) {
        AUTO_FREE char *base = is_suitable(bases[i]) ? realpath(bases[i], NULL) : NULL;
        char *directory = base ? xasprintf("%s/" TEMPLATE, base) : NULL;
        if (directory && mkdtemp(directory))
            return directory;
        free(directory);
    }
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

void scratch_remove(const char *directory)
{
    nftw(directory, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}
