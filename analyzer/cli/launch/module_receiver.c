#include "analyzer/cli/launch/module_receiver.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"
#include "analyzer/base/id_map.h"
#include "analyzer/symbols/symbols.h"
#include "preload/common/settings.h"

struct module_receiver {
    int listener;
    pthread_t thread;
    struct id_map seen; /* versions of files */
};

static unsigned count_seccomp_filters(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    unsigned count = 0;
    for (char line[256]; status && fgets(line, sizeof(line), status);) {
        if (starts_with(line, "Seccomp_filters:"))
            count = strtoul(strchr(line, ':') + 1, NULL, 10);
    }
    if (status)
        fclose(status);
    return count;
}

/* Any user can connect to an abstract socket. */
static bool is_from_this_user(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}

/* Returns the descriptor, or -1. */
static int receive_file(int connection, char path[PATH_MAX])
{
    /* The sender may be stopped between its connect and its send. */
    const struct timeval patience = {.tv_sec = 1};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    int file = -1;
    union {
        char bytes[CMSG_SPACE(sizeof(file))];
        struct cmsghdr header;
    } control = {0};
    struct iovec text = {path, PATH_MAX - 1};
    struct msghdr message = {.msg_iov = &text,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(file))};
    ssize_t length = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
    path[length > 0 ? length : 0] = '\0';
    if (length > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&file, control.bytes + CMSG_LEN(0), sizeof(file));
    return file;
}

static bool is_new(struct module_receiver *receiver, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    size_t count = receiver->seen.count;
    /* Within one clock tick, a new file may get the inode and the time of a deleted one. */
    uint64_t version = status.st_ino * 0x9e3779b97f4a7c15 + file_mtime_ns(&status);
    return id_map_intern(&receiver->seen, version, status.st_dev ^ status.st_size) > count ||
           status.st_nlink == 0;
}

/* Each file is closed at once, since an open one would keep the program from unmounting. */
static void *receive_all(void *argument)
{
    struct module_receiver *receiver = argument;
    for (;;) {
        AUTO_CLOSE int connection = accept4(receiver->listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0 && errno != EINTR && errno != ECONNABORTED)
            return NULL;
        char path[PATH_MAX];
        AUTO_CLOSE int file = is_from_this_user(connection) ? receive_file(connection, path) : -1;
        if (file >= 0 && is_new(receiver, file))
            symbols_keep_open_file(file, path);
    }
}

/* Signals are for the main thread, which passes them on to the program. */
static bool start_thread(struct module_receiver *receiver)
{
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int error = pthread_create(&receiver->thread, NULL, receive_all, receiver);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return error == 0;
}

struct module_receiver *module_receiver_start(struct environment *environment)
{
    environment_set(environment, SETTINGS_RECORDER, NULL);
    uint64_t unique;
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
        return NULL;
    AUTO_FREE char *name = xasprintf("%u-profinj-%" PRIx64, count_seccomp_filters(), unique);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, name, strlen(name));
    struct module_receiver *receiver = xcalloc(1, sizeof(*receiver));
    receiver->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (receiver->listener >= 0 &&
        bind(receiver->listener, (struct sockaddr *)&address,
             offsetof(struct sockaddr_un, sun_path[1]) + strlen(name)) == 0 &&
        listen(receiver->listener, SOMAXCONN) == 0 && start_thread(receiver)) {
        environment_set(environment, SETTINGS_RECORDER, name);
        return receiver;
    }
    close_keeping_errno(&receiver->listener);
    free(receiver);
    return NULL;
}

void module_receiver_stop(struct module_receiver *receiver)
{
    if (!receiver)
        return;
    /* accept() then returns the connections that wait, and fails after the last. */
    shutdown(receiver->listener, SHUT_RD);
    pthread_join(receiver->thread, NULL);
    close(receiver->listener);
    id_map_deinit(&receiver->seen);
    free(receiver);
}
