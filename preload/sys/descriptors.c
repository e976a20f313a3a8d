#include "preload/sys/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "preload/sys/clock.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/syscall.h"
#include "preload/sys/text.h"
#include "preload/sys/usage.h"

enum {
    MAX_DESCRIPTORS = 1024,
    /* A program with a lower limit than this may well need every number. */
    LEAST_LIMIT = 256,
    USUAL_LIMIT = 1024,
    /* The library takes at most this fraction of the limit. */
    BUDGET_DIVISOR = 8,
    LOWEST_NUMBER = LEAST_LIMIT - LEAST_LIMIT / BUDGET_DIVISOR,
    /* In pauses of about 0.1 ms. */
    SHORT_WAIT = 50,
    LONG_WAIT = 2000,
    FAILURES_WITH_WAIT = 4,
};

/* Tells our file from one that the program opened after closing ours by a raw system call. */
struct identity {
    dev_t device;
    ino_t inode;
    uint64_t perf_id; /* all perf events share an inode; 0 for other files */
};

struct descriptor {
    _Atomic bool is_taken;
    _Atomic int fd; /* 0 for none; negated while it is being closed */
    _Atomic int users;
    struct identity identity;
};

static struct descriptor descriptors[MAX_DESCRIPTORS];
static _Atomic unsigned taken_count;
static _Atomic unsigned slots_used;
static _Atomic int lowest_used;

/* Each side raises its own count and then reads the other's, so one of the two always yields. */
static _Atomic int opens_in_progress;
static _Atomic int closes_in_progress;
static THREAD_LOCAL int own_closes;

static uint32_t owner_pid;

void descriptors_set_owner(uint32_t pid)
{
    owner_pid = pid;
}

static bool is_owner(void)
{
    return SYSCALL(SYS_getpid) == owner_pid;
}

/* The wait is limited: the other side may be this thread, interrupted, or be gone after a fork. */
static bool wait_until_zero(const _Atomic int *count, int pauses)
{
    const struct timespec pause = {.tv_nsec = 50000};
    for (int i = 0; *count > 0 && i < pauses && is_owner(); i++)
        SYSCALL(SYS_nanosleep, &pause, NULL);
    return *count <= 0;
}

bool descriptors_begin_open(void)
{
    /* A close may block, or a handler may jump out of it. After a few failures, do not wait. */
    static _Atomic int failures;
    opens_in_progress++;
    if (wait_until_zero(&closes_in_progress, failures < FAILURES_WITH_WAIT ? SHORT_WAIT : 0)) {
        failures = 0;
        return true;
    }
    failures++;
    opens_in_progress--;
    return false;
}

void descriptors_end_open(void)
{
    opens_in_progress--;
}

void descriptors_begin_close(void)
{
    closes_in_progress++;
    for (bool may_wait = true; opens_in_progress > 0 && may_wait; closes_in_progress++) {
        closes_in_progress--;
        may_wait = wait_until_zero(&opens_in_progress, LONG_WAIT);
    }
    own_closes++;
}

void descriptors_end_close(void)
{
    own_closes--;
    closes_in_progress--;
}

void descriptors_end_thread(void)
{
    while (own_closes > 0)
        descriptors_end_close();
}

bool descriptors_have_room(void)
{
    uint64_t limit = usage_limit(RLIMIT_NOFILE);
    return limit >= LEAST_LIMIT && taken_count < MIN(limit / BUDGET_DIVISOR, MAX_DESCRIPTORS);
}

static int duplicate_high(int fd)
{
    uint64_t limit = usage_limit(RLIMIT_NOFILE);
    uint64_t top = MIN(limit, USUAL_LIMIT);
    if (top < LEAST_LIMIT)
        return -1;
    int high = (int)SYSCALL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, top - top / BUDGET_DIVISOR);
    int lowest = lowest_used;
    while (high > 0 && (!lowest || high < lowest) &&
           !atomic_compare_exchange_weak(&lowest_used, &lowest, high)) {
    }
    return high;
}

void descriptors_grow_table(void)
{
    uint64_t mask = signal_mask_block_all();
    long fd = lowest_used ? -1 : SYSCALL(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
    if (fd >= 0) {
        SYSCALL(SYS_close, duplicate_high((int)fd));
        SYSCALL(SYS_close, fd);
    }
    signal_mask_restore(mask);
}

static bool read_identity(int fd, struct identity *identity)
{
    struct stat status = {0};
    if (SYSCALL(SYS_fstat, fd, &status) < 0)
        return false;
    *identity = (struct identity){.device = status.st_dev, .inode = status.st_ino};
    return true;
}

static bool has_identity(int fd, const struct identity *expected)
{
    struct identity found;
    if (!read_identity(fd, &found) || found.device != expected->device ||
        found.inode != expected->inode)
        return false;
    if (expected->perf_id)
        SYSCALL(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &found.perf_id);
    return found.perf_id == expected->perf_id;
}

static struct descriptor *take_slot(void)
{
    for (unsigned i = 0; i < MAX_DESCRIPTORS; i++) {
        if (descriptors[i].is_taken || atomic_exchange(&descriptors[i].is_taken, true))
            continue;
        taken_count++;
        ATOMIC_RAISE(&slots_used, i + 1);
        return &descriptors[i];
    }
    return NULL;
}

struct descriptor *descriptor_adopt(int fd)
{
    int high = descriptors_have_room() ? duplicate_high(fd) : -1;
    SYSCALL(SYS_close, fd);
    if (high < 0)
        return NULL;
    struct descriptor *descriptor = take_slot();
    if (!descriptor) {
        SYSCALL(SYS_close, high);
        return NULL;
    }
    read_identity(high, &descriptor->identity);
    SYSCALL(SYS_ioctl, high, PERF_EVENT_IOC_ID, &descriptor->identity.perf_id);
    descriptor->fd = high;
    return descriptor;
}

int descriptor_get(struct descriptor *descriptor)
{
    descriptor->users++;
    int fd = descriptor->fd;
    if (fd > 0 && has_identity(fd, &descriptor->identity))
        return fd;
    if (fd > 0)
        atomic_compare_exchange_strong(&descriptor->fd, &fd, 0);
    descriptor->users--;
    return -1;
}

void descriptor_put(struct descriptor *descriptor)
{
    descriptor->users--;
}

void descriptor_close(struct descriptor *descriptor)
{
    while (descriptor->fd) {
        int fd = descriptor_get(descriptor);
        if (fd < 0)
            continue;
        if (atomic_compare_exchange_strong(&descriptor->fd, &fd, -fd)) {
            SYSCALL(SYS_close, fd);
            descriptor->fd = 0;
        }
        descriptor_put(descriptor);
    }
    taken_count--;
    descriptor->is_taken = false;
}

int descriptors_open_briefly(const char *path, int flags)
{
    if (!descriptors_begin_open())
        return -EAGAIN;
    long fd = SYSCALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC);
    if (fd < 0)
        descriptors_end_open();
    return (int)fd;
}

void descriptors_close_brief(int fd)
{
    if (fd < 0)
        return;
    SYSCALL(SYS_close, fd);
    descriptors_end_open();
}

size_t descriptors_read_file(const char *path, char *buffer, size_t size)
{
    int fd = descriptors_open_briefly(path, O_RDONLY);
    long length = fd < 0 ? 0 : SYSCALL(SYS_read, fd, buffer, size - 1);
    descriptors_close_brief(fd);
    length = MAX(length, 0);
    buffer[length] = '\0';
    return length;
}

size_t descriptors_read_task_file(uint32_t tid, const char *name, char *buffer, size_t size)
{
    char path[48];
    text_format(path, sizeof(path), "/proc/self/task/%u/%s", tid, name);
    size_t length = descriptors_read_file(path, buffer, size);
    if (length || tid != SYSCALL(SYS_gettid))
        return length;
    /* /proc may be of another pid namespace, where the thread has another id. */
    text_format(path, sizeof(path), "/proc/thread-self/%s", name);
    return descriptors_read_file(path, buffer, size);
}

bool descriptors_have_used(int fd)
{
    return lowest_used && fd >= lowest_used;
}

void descriptors_after_fork(void)
{
    opens_in_progress = 0;
    closes_in_progress = own_closes;
    for (unsigned i = 0; i < slots_used; i++) {
        descriptors[i].users = 0;
        descriptors[i].fd = MAX(descriptors[i].fd, 0);
        if (descriptors[i].is_taken)
            descriptor_close(&descriptors[i]);
    }
    taken_count = slots_used = 0;
}

int descriptors_find(unsigned first, unsigned last)
{
    int lowest = -1;
    for (unsigned i = 0; last >= LOWEST_NUMBER && i < slots_used; i++) {
        int fd = descriptors[i].fd;
        if (fd > 0 && (unsigned)fd >= first && (unsigned)fd <= last &&
            (lowest < 0 || fd < lowest) && has_identity(fd, &descriptors[i].identity))
            lowest = fd;
    }
    return lowest;
}

static void move_aside(struct descriptor *descriptor, int fd)
{
    int moved = has_identity(fd, &descriptor->identity) ? duplicate_high(fd) : -1;
    bool is_ours = moved > 0 || has_identity(fd, &descriptor->identity);
    int expected = fd;
    bool is_moved = atomic_compare_exchange_strong(&descriptor->fd, &expected, MAX(moved, 0));
    wait_until_zero(&descriptor->users, LONG_WAIT);
    if (is_moved && is_ours)
        SYSCALL(SYS_close, fd);
    if (!is_moved && moved > 0)
        SYSCALL(SYS_close, moved);
}

void descriptors_vacate(int fd)
{
    for (unsigned i = 0; fd >= LOWEST_NUMBER && i < slots_used; i++) {
        int held = descriptors[i].fd;
        if (held == -fd)
            wait_until_zero(&descriptors[i].users, LONG_WAIT);
        if (held != fd || !is_owner())
            continue;
        uint64_t mask = signal_mask_block_all();
        move_aside(&descriptors[i], fd);
        signal_mask_restore(mask);
    }
}
