#include "preload/sys/memory_reader.h"

#include <string.h>
#include <sys/uio.h>

enum {
    NO_COPYING = -1
};

/* 1 + the descriptor of memory_reader_use_file(). */
static THREAD_LOCAL int memory_file;

void memory_reader_use_file(int fd)
{
    memory_file = fd + 1;
}

void memory_reader_init(struct memory_reader *reader)
{
    memset(reader, 0, offsetof(struct memory_reader, windows));
}

/* A seccomp filter may kill the process for so rare a call as process_vm_readv. */
static int tid_for_copying(void)
{
    /* Not the process id, which has no address space once the main thread has ended. */
    return syscalls_are_filtered() ? NO_COPYING : (int)SYSCALL(SYS_gettid);
}

/* Copies whole windows. Returns the bytes up to the first page that cannot be read. */
static size_t copy_in(struct memory_reader *reader, uintptr_t start, size_t size, uint8_t *buffer)
{
    if (!reader->tid)
        reader->tid = tid_for_copying();
    if (reader->tid != NO_COPYING) {
        struct iovec to = {buffer, size}, from = {(void *)start, size};
        long copied = SYSCALL(SYS_process_vm_readv, reader->tid, &to, 1, &from, 1, 0);
        if (copied >= 0 || copied == -EFAULT || copied == -ENOMEM)
            return MAX(copied, 0);
        reader->tid = NO_COPYING;
    }
    if (memory_file) {
        long copied = SYSCALL(SYS_pread64, memory_file - 1, buffer, size, start);
        return MAX(copied, 0);
    }
    size_t readable = 0;
    while (readable < size && page_is_readable(start + readable))
        readable = MIN(page_round_up(start + readable + 1) - start, size);
    /* Not memcpy: a sanitizer that wraps it would object to the bytes around those asked for. */
    arch_copy_bytes(buffer, (const void *)start, readable);
    return readable;
}

/* A walk goes up the stack, so the further it has gone, the further this reads ahead. */
static const uint8_t *find_stack_window(struct memory_reader *reader, uintptr_t start)
{
    if (start - reader->stack_start >= reader->stack_size) {
        size_t size = MIN(2 * (reader->stack_size + READER_WINDOW_SIZE), READER_STACK_SIZE);
        reader->stack_start = start;
        reader->stack_size = copy_in(reader, start, size, reader->stack);
    }
    return reader->stack_size ? reader->stack + (start - reader->stack_start) : NULL;
}

static bool is_readable_cached(struct memory_reader *reader, uintptr_t address)
{
    uintptr_t page = address / MIN_PAGE_BYTES;
    uintptr_t *known = &reader->readable_pages[page % READER_READABLE_PAGES];
    if (!page || (*known != page && !page_is_readable(address)))
        return false;
    *known = page;
    return true;
}

static const uint8_t *find_window(struct memory_reader *reader, uintptr_t start)
{
    if (reader->pages_stay_mapped)
        return is_readable_cached(reader, start) ? (const uint8_t *)start : NULL;
    if (!start)
        return NULL;
    if (reader->stack && start + READER_WINDOW_SIZE - reader->frame < READER_STACK_SIZE &&
        (start >= reader->stack_start || reader->stack_start - start > READER_STACK_SIZE))
        return find_stack_window(reader, start);
    int oldest = 0;
    for (int i = 0; i < READER_WINDOWS; i++) {
        if (reader->starts[i] == start) {
            reader->last_use[i] = ++reader->clock;
            return reader->windows[i];
        }
        if (reader->last_use[i] < reader->last_use[oldest])
            oldest = i;
    }
    if (!copy_in(reader, start, READER_WINDOW_SIZE, reader->windows[oldest]))
        return NULL;
    reader->starts[oldest] = start;
    reader->last_use[oldest] = ++reader->clock;
    return reader->windows[oldest];
}

size_t memory_reader_copy(struct memory_reader *reader, uintptr_t address, size_t size, void *bytes)
{
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % READER_WINDOW_SIZE;
        const uint8_t *window = find_window(reader, address + done - offset);
        if (!window)
            break;
        size_t part = READER_WINDOW_SIZE - offset;
        if (part > size - done)
            part = size - done;
        memcpy((uint8_t *)bytes + done, window + offset, part);
        done += part;
    }
    return done;
}

bool memory_reader_has_text(struct memory_reader *reader, uintptr_t address, const char *text)
{
    for (char found; READ_CHECKED(reader, address, &found) && found == *text; address++, text++) {
        if (!found)
            return true;
    }
    return false;
}
