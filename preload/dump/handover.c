#include "preload/dump/handover.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "preload/dump/process.h"
#include "preload/sys/clock.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/text.h"

enum {
    NOTED_FILES = 64
};

/* Only its size and time identify a file that has no build id. */
static struct noted_file {
    _Atomic uint64_t path_hash; /* stored last */
    struct file_version version;
} noted_files[NOTED_FILES];

struct file_version file_version_of(const struct stat *status)
{
    return (struct file_version){status->st_size,
                                 status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec};
}

/* The address begins with the number of seccomp filters that the recorder itself runs under. */
bool handover_is_allowed(void)
{
    if (!syscalls_are_filtered())
        return true;
    const char *address = process.recorder;
    uint64_t recorder_filters = text_take_number(&address);
    if (!recorder_filters)
        return false;
    char status[4096];
    descriptors_read_file("/proc/thread-self/status", status, sizeof(status));
    return text_number_after(status, "Seccomp_filters:") == recorder_filters;
}

/* Once the recorder has ended, another user could take its address. */
static bool connect_to_recorder(int fd, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = text_format(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    return SYSCALL(SYS_connect, fd, &address, offsetof(struct sockaddr_un, sun_path[1]) + length) ==
               0 &&
           SYSCALL(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == SYSCALL(SYS_geteuid));
}

static void send_descriptor(int file, const char *path)
{
    int fd = (int)SYSCALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return;
    union {
        char bytes[CMSG_SPACE(sizeof(file))];
        struct cmsghdr header;
    } control = {0};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(file)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control.bytes + CMSG_LEN(0), &file, sizeof(file));
    struct iovec text = {(void *)path, strlen(path)};
    struct msghdr message = {.msg_iov = &text,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    if (connect_to_recorder(fd, process.recorder))
        SYSCALL(SYS_sendmsg, fd, &message, MSG_NOSIGNAL);
    SYSCALL(SYS_close, fd);
}

static bool send_file(const char *path, struct stat *status)
{
    if (SYSCALL(SYS_newfstatat, AT_FDCWD, path, status, 0) != 0 || !S_ISREG(status->st_mode))
        return false;
    /* Closing any other kind of descriptor would release the program's fcntl locks on the file. */
    int file = descriptors_open_briefly(path, O_PATH);
    if (file >= 0)
        send_descriptor(file, path);
    descriptors_close_brief(file);
    return file >= 0;
}

bool handover_send(const char *path)
{
    struct stat status = {0};
    return send_file(path, &status);
}

void handover_before_load(const char *path)
{
    struct stat status = {0};
    if (!handover_is_allowed() || !send_file(path, &status))
        return;
    uint64_t hash = text_hash(0, path);
    struct noted_file *noted = &noted_files[hash % NOTED_FILES];
    noted->path_hash = 0;
    /* Release: whoever sees part of the new version must see that the old hash is gone. */
    atomic_thread_fence(memory_order_release);
    noted->version = file_version_of(&status);
    noted->path_hash = hash;
}

void handover_recall(const char *path, struct file_version *version)
{
    uint64_t hash = text_hash(0, path);
    const struct noted_file *noted = &noted_files[hash % NOTED_FILES];
    if (!path[0] || noted->path_hash != hash)
        return;
    struct file_version found = noted->version;
    /* Acquire: the version is read before the hash is checked again. */
    atomic_thread_fence(memory_order_acquire);
    if (noted->path_hash == hash)
        *version = found;
}
