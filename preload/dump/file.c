#include "preload/dump/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "preload/common/mapping_error.h"
#include "preload/dump/directory.h"
#include "preload/dump/expiry.h"
#include "preload/dump/keep.h"
#include "preload/dump/message.h"
#include "preload/dump/process.h"
#include "preload/dump/ring.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/memory.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/text.h"
#include "preload/sys/usage.h"
#include "preload/sys/work_stack.h"

#define FILE_CLOSED (UINT64_C(1) << 63)
/* A claim on a ring's chunk is its first page << 32 | its size, and this if it was never used. */
#define CLAIM_IS_NEW UINT64_C(1)

enum {
    MAX_IMAGES = 1 << 16
};

struct dump_header *dump_header;

static struct {
    char path[PATH_MAX];
    dev_t device;
    ino_t inode;
    struct descriptor *_Atomic held;
    _Atomic uint64_t capacity;
    uint64_t first_length; /* of the file. Only a ring's capacity may pass it */
    _Atomic bool is_extending;
    enum dump_stop stop_at_capacity;
    _Atomic uint64_t reserved; /* bytes, and FILE_CLOSED */
} file;

static uint64_t file_size_limit(void)
{
    return page_round_down(usage_limit(RLIMIT_FSIZE));
}

/* A dump of this pid that ended in an exec is the previous image's, unless the pid was reused. */
static void inherit_usage_from(int directory, const char *name)
{
    struct dump_header earlier = {0};
    long fd = SYSCALL(SYS_openat, directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    SYSCALL(SYS_read, fd, &earlier, sizeof(earlier));
    SYSCALL(SYS_close, fd);
    if (earlier.end == DUMP_END_EXEC &&
        earlier.thread_at_exec.cpu_ns <= usage_start.first_thread.cpu_ns) {
        usage_start.earlier_process = earlier.process_at_exec;
        usage_start.earlier_thread = earlier.thread_at_exec;
    }
}

void dump_file_name(char name[NAME_MAX], const char *host, uint32_t pid, uint32_t image)
{
    text_format(name, NAME_MAX, "%s.%u.%u" DUMP_SUFFIX, host, pid, image);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
}

static long create_next_image(int directory, const char *host, uint32_t *image)
{
    char name[NAME_MAX];
    long fd = -EEXIST;
    for (*image = 0; *image < MAX_IMAGES; ++*image) {
        dump_file_name(name, host, process.pid, *image);
        fd = SYSCALL(SYS_openat, directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd != -EEXIST)
            break;
    }
    text_format(file.path, sizeof(file.path), "%s/%s", directory_path(), name);
    if (fd >= 0 && *image > 0 && !process.is_forked) {
        dump_file_name(name, host, process.pid, *image - 1);
        inherit_usage_from(directory, name);
    }
    return fd;
}

static long map_header(long fd)
{
    struct stat status = {0};
    SYSCALL(SYS_fstat, fd, &status);
    file.device = status.st_dev;
    file.inode = status.st_ino;
    long result = SYSCALL(SYS_ftruncate, fd, file.capacity);
    if (result < 0)
        return result;
    long page = SYSCALL(SYS_mmap, NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page < 0)
        return -dump_mapping_error((int)-page);
    /* Chunks are remapped from this and inherit both flags. Read-ahead would fill the holes. */
    SYSCALL(SYS_madvise, page, page_size(), MADV_DONTFORK);
    SYSCALL(SYS_madvise, page, page_size(), MADV_RANDOM);
    if (memory_make_writable((void *)page, page_size()) < 0) {
        memory_unmap((void *)page, page_size());
        return -ENOSPC;
    }
    dump_header = (struct dump_header *)page;
    return 0;
}

static void fill_header(const char *host, uint32_t image)
{
    const struct settings *settings = &process.settings;
    struct dump_header *header = dump_header;
    header->version = ring_is_on() ? DUMP_RING_VERSION : DUMP_VERSION;
    header->header_size = page_size();
    header->machine = ARCH_ELF_MACHINE;
    header->pid = process.pid;
    header->parent_pid = SYSCALL(SYS_getppid);
    header->image = image;
    header->rank = process.rank;
    header->flags =
        (process.is_forked ? DUMP_FORKED : 0) | (process.is_first ? DUMP_FIRST_PROCESS : 0);
    text_format(header->host, sizeof(header->host), "%s", host);
    header->start_realtime_ns = clock_origin.realtime_ns;
    header->start_monotonic_ns = clock_origin.monotonic_ns;
    header->ns_per_unit = clock_ns_per_unit();
    header->modes = settings->modes;
    header->hz = settings->hz;
    header->depth = settings->depth;
    header->kernel_tick_ns = clock_origin.kernel_tick_ns;
    header->fault_period = settings->fault_period;
    header->perf_errno = settings->perf ? 0 : -1;
    header->size = file.reserved = page_size();
    memcpy(header->magic, DUMP_MAGIC, sizeof(DUMP_MAGIC));
}

static long create_in(int directory)
{
    uint64_t allowed = file_size_limit();
    uint64_t keep_bytes = process.settings.keep.bytes;
    file.held = NULL;
    file.is_extending = false;
    file.capacity =
        MIN(page_round_down(keep_bytes ? keep_bytes : process.settings.max_size), allowed);
    file.first_length = file.capacity;
    file.stop_at_capacity = file.capacity == allowed ? DUMP_STOP_FILE_LIMIT : DUMP_STOP_MAX_SIZE;
    if (file.capacity < page_size())
        return -EFBIG;
    if (ring_is_on() && !(ring_start(file.capacity) && keep_start()))
        return -ENOMEM;

    struct utsname system = {0};
    SYSCALL(SYS_uname, &system);
    uint32_t image;
    long fd = create_next_image(directory, system.nodename, &image);
    if (fd < 0)
        return fd;
    long result = map_header(fd);
    if (result == 0)
        fill_header(system.nodename, image);
    if (result == 0 && ring_is_on())
        file.held = expiry_start(directory, (int)fd);
    else
        SYSCALL(SYS_close, fd);
    if (result < 0) {
        SYSCALL(SYS_unlinkat, directory, strrchr(file.path, '/') + 1, 0);
        return result;
    }
    directory_count_bytes(page_size());
    return 0;
}

static const char *explain_failure(long error)
{
    switch (-error) {
    case ELOOP:
        return "it leads through a symbolic link that is not to be trusted";
    case EFBIG:
        return "the file size limit (ulimit -f) is too low";
    case ENODEV:
        return "its file system has no shared mappings (set PROFINJ_OUT to a directory on another, "
               "such as /tmp)";
    default:
        return text_of_error(error);
    }
}

bool dump_file_create(void)
{
    long result = directory_open();
    if (result >= 0) {
        int directory = (int)result;
        bool is_full = directory_is_full(directory);
        result = is_full ? 0 : create_in(directory);
        SYSCALL(SYS_close, directory);
        if (result == 0)
            return !is_full;
    }
    if (!process.ancestor_failed)
        message_say("cannot create a dump in %s: %s; process %u (%s) runs without profiling",
                    directory_path(), explain_failure(result), process.pid,
                    program_invocation_short_name);
    return false;
}

static void say_why_stopped(void *argument)
{
    static const char *const reasons[] = {
        [DUMP_STOP_MAX_SIZE] = "the dump has reached PROFINJ_MAX_SIZE",
        [DUMP_STOP_FILE_LIMIT] = "the dump has reached the file size limit (ulimit -f)",
        [DUMP_STOP_DISK_FULL] = "the disk is full",
        [DUMP_STOP_NO_MEMORY] = "there is no memory to map the dump",
    };
    (void)argument;
    message_say("recording has stopped in process %u: %s (%s)", process.pid,
                reasons[dump_header->stop], file.path);
}

static bool stop(enum dump_stop reason)
{
    uint32_t none = DUMP_STOP_NONE;
    if (atomic_compare_exchange_strong(&dump_header->stop, &none, reason)) {
        process.page->is_recording = false;
        work_stack_run(work_stack_current, say_why_stopped, NULL);
    }
    return false;
}

static const int reopen_flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;

void dump_file_hold_open(void)
{
    if (file.held || !descriptors_begin_open())
        return;
    long fd = SYSCALL(SYS_openat, AT_FDCWD, file.path, reopen_flags);
    if (fd >= 0)
        file.held = descriptor_adopt((int)fd);
    descriptors_end_open();
}

static long truncate_to(long fd, uint64_t size)
{
    return SYSCALL(SYS_ftruncate, fd, size);
}

/* Unlike ftruncate, this cannot cut off what another thread has added meanwhile. */
static long write_last_byte(long fd, uint64_t size)
{
    return SYSCALL(SYS_pwrite64, fd, "", 1, size - 1);
}

typedef long resize_method(long fd, uint64_t size);

static bool resize_open_file(int fd, resize_method *method, uint64_t size)
{
    struct stat status = {0};
    if (fd < 0 || SYSCALL(SYS_fstat, fd, &status) < 0 || status.st_dev != file.device ||
        status.st_ino != file.inode ||
        (size > (uint64_t)status.st_size && size > file_size_limit()))
        return false;
    long result = method(fd, size);
    /* Another thread has just lowered the limit. Signals are blocked. */
    if (result == -EFBIG)
        signal_take_pending(signal_bit(SIGXFSZ), NULL);
    return result >= 0;
}

/* It fails after a change of user or root that passed no hook, which leaves the file sparse. */
static bool resize(resize_method *method, uint64_t size, bool may_open)
{
    struct descriptor *held = file.held;
    int held_fd = held ? descriptor_get(held) : -1;
    int fd =
        held_fd >= 0 || !may_open ? held_fd : descriptors_open_briefly(file.path, reopen_flags);
    bool is_resized = resize_open_file(fd, method, size);
    if (held_fd >= 0)
        descriptor_put(held);
    else
        descriptors_close_brief(fd);
    return is_resized;
}

/*
 * To the end of a chunk that is not in use. No thread waits for another, but only one may open the
 * file, or they could leave the program no descriptor.
 */
static bool extend(uint64_t size)
{
    bool is_first = !atomic_exchange(&file.is_extending, true);
    bool is_extended = resize(write_last_byte, size, is_first);
    if (is_first)
        file.is_extending = false;
    return is_extended;
}

/*
 * mremap with an old size of 0 makes a second mapping of the file from the same offset, and needs
 * no descriptor. So this maps from an earlier chunk, or the header, to the end of the new chunk,
 * and unmaps the front.
 */
static long map_after(const struct chunk_mapping *earlier, uint64_t offset, uint32_t size)
{
    bool is_earlier = earlier->chunk && earlier->offset <= offset;
    const void *from = is_earlier ? (const void *)earlier->chunk : (const void *)dump_header;
    uint64_t skip = is_earlier ? offset - earlier->offset : offset;
    long window = SYSCALL(SYS_mremap, from, 0, skip + size, MREMAP_MAYMOVE);
    if (window < 0)
        return window;
    memory_unmap((void *)window, skip);
    return window + (long)skip;
}

/* Sets the offset and size of `place` to the next part of the file that has never been used. */
static bool reserve(struct chunk_mapping *place, uint32_t least, uint32_t size)
{
    uint64_t offset = file.reserved, capacity = file.capacity;
    do {
        if (offset & FILE_CLOSED || offset + least > capacity)
            return false;
        size = MIN(size, capacity - offset);
    } while (!atomic_compare_exchange_weak(&file.reserved, &offset, offset + size));
    *place = (struct chunk_mapping){.offset = offset, .size = size};
    return true;
}

/* Maps and populates `place`, and sets its chunk. Returns why that failed. */
static enum dump_stop map_place(const struct chunk_mapping *earlier, struct chunk_mapping *place)
{
    long chunk = map_after(earlier, place->offset, place->size);
    if (chunk < 0)
        return DUMP_STOP_NO_MEMORY;
    int error = usage_populate((void *)chunk, place->size);
    if (error) {
        memory_unmap((void *)chunk, place->size);
        return error == -ENOMEM ? DUMP_STOP_NO_MEMORY : DUMP_STOP_DISK_FULL;
    }
    place->chunk = (struct dump_chunk *)chunk;
    return DUMP_STOP_NONE;
}

/* Puts a chunk that was just mapped in place of `mapping`. */
static void use_chunk(struct chunk_mapping *mapping, struct chunk_mapping place, bool is_new)
{
    if (mapping->chunk)
        memory_unmap(mapping->chunk, mapping->size);
    *mapping = place;
    if (ring_is_on())
        ring_begin_chunk(place.chunk, place.size);
    if (is_new) {
        ATOMIC_RAISE(&dump_header->size, place.offset + place.size);
        directory_count_bytes(place.size);
    }
}

static enum dump_stop map_new_chunk(struct chunk_mapping *mapping, uint32_t least, uint32_t size)
{
    struct chunk_mapping place;
    if (!reserve(&place, least, size))
        return file.stop_at_capacity;
    enum dump_stop failure = map_place(mapping, &place);
    if (!failure)
        use_chunk(mapping, place, true);
    return failure;
}

/* Claims an expired chunk, or else a new one, or else the oldest. Returns 0 if there is none. */
static uint64_t claim_in_ring(uint32_t least, uint32_t size, bool may_be_new)
{
    struct chunk_mapping place;
    bool has_expired = ring_take(false, least, &place);
    bool is_new = !has_expired && may_be_new &&
                  reserve(&place, least, MAX(least, MIN(size, ring_chunk_limit())));
    if (!has_expired && !is_new && !ring_take(true, least, &place)) {
        dump_count_loss(DUMP_LOSS_KEPT);
        return 0;
    }
    return place.offset / page_size() << 32 | place.size | (is_new ? CLAIM_IS_NEW : 0);
}

static enum dump_stop map_claim(const struct chunk_mapping *earlier, uint64_t claim,
                                struct chunk_mapping *place)
{
    *place = (struct chunk_mapping){.offset = (claim >> 32) * page_size(),
                                    .size = (uint32_t)(claim & ~CLAIM_IS_NEW)};
    uint64_t end = place->offset + place->size;
    if (claim & CLAIM_IS_NEW && end > file.first_length && !extend(end))
        return DUMP_STOP_FILE_LIMIT;
    return map_place(earlier, place);
}

/*
 * On a full disk the file grows no more, and recording goes on in the chunks that it has. Where it
 * could not be extended, perhaps for lack of a descriptor, the next call tries again.
 */
static void give_up_new_chunk(const struct chunk_mapping *place, enum dump_stop failure,
                              bool is_shared)
{
    uint64_t end = place->offset + place->size;
    if (failure == DUMP_STOP_DISK_FULL)
        file.capacity = file.reserved & ~FILE_CLOSED;
    else if (!is_shared)
        atomic_compare_exchange_strong(&file.reserved, &end, place->offset);
}

bool dump_file_shared_chunk(_Atomic uint64_t *shared, struct chunk_mapping *mapping, uint32_t least,
                            uint32_t size)
{
    for (bool may_be_new = true; !(file.reserved & FILE_CLOSED) && !dump_header->stop;
         may_be_new = false) {
        uint64_t claim = shared ? *shared : 0, none = 0;
        bool is_shared = claim;
        if (!is_shared) {
            claim = claim_in_ring(least, size, may_be_new);
            if (!claim)
                return false;
            is_shared = shared && atomic_compare_exchange_strong(shared, &none, claim);
        }
        struct chunk_mapping place;
        enum dump_stop failure = map_claim(mapping, claim, &place);
        if (is_shared && !atomic_compare_exchange_strong(shared, &claim, 0)) {
            if (!failure)
                memory_unmap(place.chunk, place.size);
            return true;
        }
        if (!failure) {
            use_chunk(mapping, place, claim & CLAIM_IS_NEW);
            return true;
        }
        if (failure == DUMP_STOP_NO_MEMORY || !(claim & CLAIM_IS_NEW))
            return stop(failure);
        give_up_new_chunk(&place, failure, is_shared);
    }
    return false;
}

bool dump_file_next_chunk(struct chunk_mapping *mapping, uint32_t least, uint32_t size)
{
    if (ring_is_on())
        return dump_file_shared_chunk(NULL, mapping, least, size);
    if (file.reserved & FILE_CLOSED || dump_header->stop)
        return false;
    enum dump_stop failure = map_new_chunk(mapping, least, size);
    return !failure || (!(file.reserved & FILE_CLOSED) && stop(failure));
}

void dump_file_count_writer(void)
{
    if (ring_is_on())
        file.capacity += ring_count_writer();
}

bool dump_file_close(struct chunk_mapping *last)
{
    uint64_t size = atomic_fetch_or(&file.reserved, FILE_CLOSED) & ~FILE_CLOSED;
    if (ring_is_on()) {
        ring_header()->ended_realtime_ns =
            clock_origin.realtime_ns + clock_monotonic_ns() - clock_origin.monotonic_ns;
    } else if (last && last->chunk && last->offset + last->size == size) {
        last->chunk->size = page_round_up(sizeof(*last->chunk) + last->chunk->used);
        dump_header->size = size = last->offset + last->chunk->size;
    }
    return resize(truncate_to, size, true);
}

void dump_file_reopen(bool was_truncated)
{
    uint64_t length = MAX(file.first_length, file.reserved & ~FILE_CLOSED);
    bool has_room = !was_truncated || resize(truncate_to, length, true);
    if (ring_is_on())
        ring_header()->ended_realtime_ns = 0;
    if (has_room)
        file.reserved &= ~FILE_CLOSED;
    else
        stop(DUMP_STOP_FILE_LIMIT);
}
