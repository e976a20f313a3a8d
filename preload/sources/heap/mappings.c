#include "preload/sources/heap/mappings.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/dump/kept_mappings.h"
#include "preload/dump/ring.h"
#include "preload/sources/faults/faults.h"
#include "preload/sources/heap/state.h"
#include "preload/sources/residency/residency.h"
#include "preload/sys/text.h"
#include "preload/thread/backtrace.h"
#include "preload/thread/window.h"

struct mapping {
    struct thread *thread;
    uint32_t stack;
    uintptr_t address;
    size_t length;
    uint32_t flags;
    int fd;
};

static struct thread *enter(void)
{
    return process_has_mode(DUMP_MODE_HEAP) ? thread_enter_or_borrow() : NULL;
}

static void count_if_lost(bool is_written)
{
    if (!is_written)
        dump_count_loss(DUMP_LOSS_MAPPINGS);
}

static void write_mapping(const struct mapping *mapping, const char *path, size_t path_length)
{
    count_if_lost(WRITE_RECORD(&mapping->thread->writer, DUMP_MAP, .stack = mapping->stack,
                               .address = mapping->address, .length = mapping->length,
                               .flags = mapping->flags & ~RESIDENCY_BLANK,
                               .path = {path, path_length}));
    residency_mapped(mapping->thread, mapping->address, mapping->length, mapping->flags,
                     mapping->stack);
}

static size_t read_path(int fd, char *path, size_t size)
{
    char link[40];
    text_format(link, sizeof(link), "/proc/self/fd/%u", (unsigned)fd);
    long length = SYSCALL(SYS_readlinkat, AT_FDCWD, link, path, size);
    return MAX(length, 0);
}

static void write_with_long_path(void *argument)
{
    const struct mapping *mapping = argument;
    char path[PATH_MAX];
    write_mapping(mapping, path, read_path(mapping->fd, path, sizeof(path)));
}

/* Reading the path costs ten times as much as asking whether the file is still the same. */
static NOINLINE void update_mapped_file(struct mapped_file *file, int fd)
{
    struct stat status = {0};
    bool is_known = SYSCALL(SYS_fstat, fd, &status) == 0;
    __typeof__(file->identity) identity = {status.st_dev, status.st_ino, status.st_ctim};
    if (is_known && file->path_length && memcmp(&identity, &file->identity, sizeof(identity)) == 0)
        return;
    file->identity = identity;
    file->path_length = read_path(fd, file->path, sizeof(file->path));
}

/* A short path needs no work stack, which would take several system calls. */
static void write_file_mapping(struct mapping *mapping)
{
    struct heap_state *state = mapping->thread->source_state[SOURCE_HEAP];
    struct mapped_file *file = &state->mapped_file;
    update_mapped_file(file, mapping->fd);
    if (file->path_length < sizeof(file->path))
        write_mapping(mapping, file->path, file->path_length);
    else
        thread_run(mapping->thread, write_with_long_path, mapping);
}

void mappings_mapped(void *address, size_t length, uint32_t flags, int fd,
                     const struct caller *caller)
{
    struct thread *thread = enter();
    if (!thread)
        return;
    struct mapping mapping = {thread, 0, (uintptr_t)address, length, flags, fd};
    if (flags & DUMP_MAP_ALLOCATOR || heap_is_allocator_code(caller->pc)) {
        mapping.flags |= DUMP_MAP_ALLOCATOR;
        write_mapping(&mapping, "", 0);
    } else if (window_is_open(thread)) {
        mapping.stack = stack_of_caller(thread, caller);
        if (flags & DUMP_MAP_FILE)
            write_file_mapping(&mapping);
        else
            write_mapping(&mapping, "", 0);
        if (!(flags & DUMP_MAP_NO_ACCESS))
            faults_expect(thread, length);
    } else {
        /* It may have replaced a mapping that was recorded. */
        WRITE_RECORD(&thread->writer, DUMP_UNMAP, .address = mapping.address, .length = length);
    }
    thread_leave(thread);
}

void mappings_remapped(void *old_address, size_t old_length, void *address, size_t length,
                       uint32_t flags, const struct caller *caller)
{
    struct thread *thread = enter();
    if (!thread)
        return;
    bool is_allocator = heap_is_allocator_code(caller->pc);
    if (is_allocator || window_is_open(thread)) {
        uint32_t stack = is_allocator ? 0 : stack_of_caller(thread, caller);
        flags |= is_allocator ? DUMP_MAP_ALLOCATOR : 0;
        count_if_lost(WRITE_RECORD(&thread->writer, DUMP_REMAP, .stack = stack,
                                   .old_address = (uintptr_t)old_address, .old_length = old_length,
                                   .address = (uintptr_t)address, .length = length,
                                   .flags = flags));
        residency_mapped(thread, (uintptr_t)address, length, flags, stack);
    } else if (!(flags & DUMP_MAP_KEEP_OLD)) {
        WRITE_RECORD(&thread->writer, DUMP_UNMAP, .address = (uintptr_t)old_address,
                     .length = old_length);
    }
    thread_leave(thread);
}

void mappings_replacing(void *address, size_t length)
{
    struct thread *thread = watch_has_mappings() || ring_is_on() ? enter() : NULL;
    if (!thread)
        return;
    kept_mappings_expect_overlap(&thread->writer);
    residency_unmapping(thread, (uintptr_t)address, length);
    thread_leave(thread);
}

void mappings_unmapping(void *address, size_t length)
{
    struct thread *thread = enter();
    if (!thread)
        return;
    residency_unmapping(thread, (uintptr_t)address, length);
    count_if_lost(
        WRITE_RECORD(&thread->writer, DUMP_UNMAP, .address = (uintptr_t)address, .length = length));
    thread_leave(thread);
}
