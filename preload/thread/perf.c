#include "preload/thread/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "preload/sys/descriptors.h"
#include "preload/sys/signal_set.h"
#include "preload/thread/signal_actions.h"

static int open_descriptor(struct perf_event *event, const struct perf_event_attr *wanted)
{
    if (!descriptors_have_room())
        return EMFILE;
    if (!descriptors_begin_open())
        return EAGAIN;
    struct perf_event_attr attr = *wanted;
    attr.size = sizeof(attr);
    attr.disabled = true;
    long fd = SYSCALL(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        event->descriptor = descriptor_adopt((int)fd);
    descriptors_end_open();
    return fd < 0 ? (int)-fd : event->descriptor ? 0 : EMFILE;
}

/* When the queue of a real-time signal is full the kernel sends SIGIO, which kills. */
static int signal_for(const struct thread *thread)
{
    return thread->signals.number < SIGNAL_FIRST_REALTIME ? thread->signals.number : reserved.spare;
}

static int map_pages(struct perf_event *event, int fd, size_t size)
{
    long page = SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page < 0)
        return page == -EPERM ? ENOMEM : (int)-page;
    event->page = (struct perf_event_mmap_page *)page;
    event->mapped_size = size;
    /* The first store faults, which is better done before the event counts faults. */
    __atomic_store_n(&event->page->data_tail, 0, __ATOMIC_SEQ_CST);
    return 0;
}

static int send_signals(struct perf_event *event, struct thread *thread, int fd)
{
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)thread->tid};
    long result = SYSCALL(SYS_fcntl, fd, F_SETOWN_EX, &owner);
    if (result == 0)
        result = SYSCALL(SYS_fcntl, fd, F_SETSIG, signal_for(thread));
    if (result == 0)
        result = SYSCALL(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    event->signal_fd = fd;
    event->next = thread->signals.events;
    thread->signals.events = event;
    return (int)-result;
}

static int set_up(struct perf_event *event, struct thread *thread, unsigned options)
{
    int fd = descriptor_get(event->descriptor);
    if (fd < 0)
        return EAGAIN;
    int error = 0;
    if (options & (PERF_PAGE | PERF_RING))
        error = map_pages(event, fd, (options & PERF_RING ? 2 : 1) * page_size());
    if (!error && options & PERF_SIGNALS)
        error = send_signals(event, thread, fd);
    if (!error)
        error = (int)-SYSCALL(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    descriptor_put(event->descriptor);
    return error;
}

int perf_event_open(struct perf_event *event, struct thread *thread,
                    const struct perf_event_attr *attr, unsigned options)
{
    *event = (struct perf_event){0};
    if (!process.settings.perf)
        return EPERM;
    int error = open_descriptor(event, attr);
    if (!error)
        error = set_up(event, thread, options);
    if (error)
        perf_event_close(event, thread);
    return error;
}

void perf_note_refusal(int error, enum dump_loss loss)
{
    dump_count_loss(loss);
    if (process.settings.perf)
        dump_header->perf_errno = error;
}

void perf_event_close(struct perf_event *event, struct thread *thread)
{
    if (!perf_event_is_open(event))
        return;
    for (struct perf_event **link = &thread->signals.events; *link; link = &(*link)->next) {
        if (*link == event) {
            *link = event->next;
            break;
        }
    }
    /* A child that holds a copy of the descriptor would keep the event alive. */
    perf_event_control(event, PERF_EVENT_IOC_DISABLE, NULL);
    if (event->page)
        memory_unmap(event->page, event->mapped_size);
    descriptor_close(event->descriptor);
    *event = (struct perf_event){0};
}

static long call_on_descriptor(const struct perf_event *event, long call, long first, long second)
{
    struct descriptor *descriptor = event->descriptor;
    int fd = descriptor ? descriptor_get(descriptor) : -1;
    if (fd < 0)
        return -EBADF;
    long result = SYSCALL(call, fd, first, second);
    descriptor_put(descriptor);
    return result;
}

bool perf_event_read(const struct perf_event *event, uint64_t *values, size_t count)
{
    long size = (long)(count * sizeof(*values));
    return call_on_descriptor(event, SYS_read, (long)values, size) == size;
}

bool perf_event_control(const struct perf_event *event, unsigned long request, const void *argument)
{
    return call_on_descriptor(event, SYS_ioctl, (long)request, (long)argument) == 0;
}

static uint64_t ring_word(const struct perf_event *event, uint64_t position)
{
    const uint64_t *ring = (const uint64_t *)((const char *)event->page + page_size());
    return ring[(position & (page_size() - 1)) / sizeof(*ring)];
}

bool perf_event_next_sample(struct perf_event *event, uint64_t *words, size_t count)
{
    struct perf_event_mmap_page *page = event->page;
    /* Acquire and release: the ring's protocol with the kernel. */
    while (page && page->data_tail != __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE)) {
        uint64_t tail = page->data_tail;
        union {
            uint64_t word;
            struct perf_event_header fields;
        } header = {ring_word(event, tail)};
        if (header.fields.size == 0)
            return false;
        for (size_t i = 0; i < count; i++)
            words[i] = ring_word(event, tail + (i + 1) * sizeof(*words));
        __atomic_store_n(&page->data_tail, tail + header.fields.size, __ATOMIC_RELEASE);
        if (header.fields.type == PERF_RECORD_SAMPLE)
            return true;
    }
    return false;
}

void perf_events_redirect(struct thread *thread)
{
    for (struct perf_event *event = thread->signals.events; event; event = event->next)
        call_on_descriptor(event, SYS_fcntl, F_SETSIG, signal_for(thread));
}

void perf_events_control(struct thread *thread, unsigned long request)
{
    for (struct perf_event *event = thread->signals.events; event; event = event->next)
        perf_event_control(event, request, NULL);
}
