/*
 * A process locks its dump with flock. So a dump that can be locked has ended, even after SIGKILL
 * and whatever the pid namespace. The descriptor stays open, because on overlayfs a mapping alone
 * does not keep the lock.
 */
#include "preload/dump/expiry.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "preload/dump/directory.h"
#include "preload/dump/ring.h"
#include "preload/sys/clock.h"
#include "preload/sys/memory.h"
#include "preload/sys/queue.h"
#include "preload/sys/text.h"

/* The run's processes share their lists in this file, one for each host. */
#define LIST_FILE ".dumps"

enum {
    MAX_LISTED = 8000,
    /* More than one, so that both lists drain faster than they fill. */
    STEPS = 3,
    /* An entry is a pid, an image number, and for an ended dump its size in pages. */
    PID_SHIFT = 42,
    IMAGE_SHIFT = 26,
    MAX_PAGES = (1 << IMAGE_SHIFT) - 1,
};

static struct lists {
    _Atomic uint64_t ended_bytes;
    _Atomic uint64_t expired_realtime_ns;
    _Atomic uint64_t running[QUEUE_WORDS(MAX_LISTED)];
    _Atomic uint64_t ended[QUEUE_WORDS(MAX_LISTED)];
} * lists;

/* The first page of a dump. */
struct headers {
    struct dump_header dump;
    char unused[DUMP_RING_HEADER_OFFSET - sizeof(struct dump_header)];
    struct dump_ring_header ring;
};

static void set_name(char name[NAME_MAX], uint64_t entry)
{
    dump_file_name(name, dump_header->host, entry >> PID_SHIFT, (uint16_t)(entry >> IMAGE_SHIFT));
}

/* Opens a dump that has ended. Returns -EAGAIN if it has not, or another error if it is gone. */
static long open_ended(int directory, const char *name, struct headers *headers)
{
    struct stat status = {0};
    long fd = SYSCALL(SYS_openat, directory, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return fd == -EMFILE || fd == -ENFILE ? -EAGAIN : fd;
    long result = SYSCALL(SYS_flock, fd, LOCK_EX | LOCK_NB) == 0 ? fd : -EAGAIN;
    if (SYSCALL(SYS_fstat, fd, &status) != 0 || status.st_nlink != 1 ||
        SYSCALL(SYS_pread64, fd, headers, sizeof(*headers), 0) != sizeof(*headers) ||
        headers->dump.version != DUMP_RING_VERSION)
        result = -EINVAL;
    if (result < 0)
        SYSCALL(SYS_close, fd);
    return result;
}

/* A killed process has left its file sparse, and its end unknown. */
static void finish_killed(long fd, const struct headers *headers)
{
    if (headers->ring.ended_realtime_ns || headers->dump.size < DUMP_PAGE)
        return;
    SYSCALL(SYS_ftruncate, fd, headers->dump.size);
    SYSCALL(SYS_pwrite64, fd, &clock_origin.realtime_ns, sizeof(uint64_t),
            offsetof(struct headers, ring.ended_realtime_ns));
}

static void check_running(int directory, struct queue running, struct queue ended)
{
    struct queue_front front;
    struct headers headers = {0};
    char name[NAME_MAX];
    if (!queue_peek(running, &front) || !queue_pop(front))
        return;
    set_name(name, front.entry);
    long fd = open_ended(directory, name, &headers);
    if (fd == -EAGAIN)
        queue_push(running, front.entry);
    if (fd < 0)
        return;
    finish_killed(fd, &headers);
    SYSCALL(SYS_close, fd);
    uint64_t pages = MIN(headers.dump.size / DUMP_PAGE, MAX_PAGES);
    lists->ended_bytes += pages * DUMP_PAGE;
    if (!queue_push(ended, front.entry | pages))
        lists->ended_bytes -= pages * DUMP_PAGE;
}

/* Returns whether it is worth trying the next one. */
static bool expire_oldest(int directory, struct queue ended)
{
    struct queue_front front;
    struct headers headers = {0};
    char name[NAME_MAX];
    uint64_t keep_ns = process.settings.keep.ns;
    bool is_over = lists->ended_bytes > ring_capacity() || queue_length(ended) > MAX_LISTED - 256;
    if ((!is_over && !keep_ns) || !queue_peek(ended, &front))
        return false;
    set_name(name, front.entry);
    long fd = open_ended(directory, name, &headers);
    if (fd >= 0)
        SYSCALL(SYS_close, fd);
    uint64_t ended_ns = headers.ring.ended_realtime_ns;
    if (fd == -EAGAIN || (fd >= 0 && !is_over && ended_ns + keep_ns > clock_origin.realtime_ns))
        return false;
    if (!queue_pop(front))
        return true;
    uint64_t bytes = (front.entry & MAX_PAGES) * DUMP_PAGE;
    lists->ended_bytes -= bytes;
    directory_uncount_bytes(bytes);
    if (fd >= 0 && SYSCALL(SYS_unlinkat, directory, name, 0) == 0)
        ATOMIC_RAISE(&lists->expired_realtime_ns, ended_ns);
    return true;
}

static void join_lists(int directory)
{
    char name[NAME_MAX];
    text_format(name, sizeof(name), LIST_FILE ".%lx", text_hash(1, dump_header->host));
    if (!lists)
        lists = directory_map_shared(directory, name, sizeof(*lists));
    if (!lists)
        return;
    struct queue running = {lists->running, MAX_LISTED}, ended = {lists->ended, MAX_LISTED};
    for (int step = 0; step < STEPS; step++)
        check_running(directory, running, ended);
    for (int step = 0; step <= STEPS && expire_oldest(directory, ended); step++) {
    }
    queue_push(running,
               (uint64_t)process.pid << PID_SHIFT | (uint64_t)dump_header->image << IMAGE_SHIFT);
    ring_header()->expired_realtime_ns = lists->expired_realtime_ns;
}

struct descriptor *expiry_start(int directory, int fd)
{
    bool is_locked = SYSCALL(SYS_flock, fd, LOCK_EX | LOCK_NB) == 0;
    struct descriptor *held = descriptor_adopt(fd);
    /* The run's first dump stays, because times count from its start. */
    if (is_locked && held && !(process.is_first && !dump_header->image))
        join_lists(directory);
    return held;
}
