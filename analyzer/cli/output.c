#include "analyzer/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/command.h"
#include "analyzer/dump/dump.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/render/progress.h"

static char *final_path; /* NULL for standard output */
static char *temporary_path;

static void do_nothing(int signal)
{
    (void)signal;
}

/* A handler, unlike SIG_IGN, is not passed on to a program that profinj starts. */
void output_init(void)
{
    if (signal(SIGPIPE, do_nothing) == SIG_IGN)
        signal(SIGPIPE, SIG_IGN);
}

/* Opens a new file beside `path`, to be renamed to it. Returns -1 where that will not do. */
static int open_temporary(const char *path)
{
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || old.st_nlink > 1 || old.st_uid != geteuid() ||
                   access(path, W_OK) != 0))
        return -1;
    AUTO_FREE char *temporary = xasprintf("%s.%d.tmp", path, (int)getpid());
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL, exists ? old.st_mode & 0777 : 0666);
    if (fd >= 0)
        temporary_path = xstrdup(temporary);
    return fd;
}

static bool is_dump(const char *path)
{
    struct dump_header header;
    AUTO_FREE char *error = NULL;
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           dump_read_header(path, &header, &error);
}

bool output_redirect(const char *path)
{
    if (!path || strcmp(path, "-") == 0)
        return true;
    if (is_dump(path)) {
        message_print("will not write over the dump '%s'; to read it, leave out -o", path);
        return false;
    }
    final_path = xstrdup(path);
    int fd = *path ? open_temporary(path) : -1;
    if (fd < 0)
        fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0) {
        message_print("cannot write '%s': %s", path, strerror(errno));
        return false;
    }
    if (fd != STDOUT_FILENO)
        close(fd);
    return true;
}

static bool reader_has_gone(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP);
}

int output_finish(int status)
{
    progress_end();
    bool worked = status == STATUS_OK || status == STATUS_LIMIT_PASSED;
    /* stdio keeps no reason for an earlier failure; a write of nothing often gives it again. */
    errno = EIO;
    bool failed = fflush(stdout) != 0 || (ferror(stdout) && write(STDOUT_FILENO, "", 0) <= 0);
    if (!failed && worked && temporary_path)
        failed = rename(temporary_path, final_path) != 0;
    int error = errno;
    if (temporary_path && (failed || !worked))
        unlink(temporary_path);
    free(temporary_path);
    temporary_path = NULL;
    if (!failed || reader_has_gone())
        return status;
    message_print("cannot write to %s: %s", final_path ? final_path : "standard output",
                  strerror(error));
    return worked ? STATUS_BAD_INPUT : status;
}
