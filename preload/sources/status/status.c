#include "preload/sources/status/status.h"

#include <fcntl.h>

#include "preload/dump/decoder_failures.h"
#include "preload/dump/message.h"
#include "preload/sources/status/inherited.h"
#include "preload/sources/status/title.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/text.h"
#include "preload/sys/usage.h"
#include "preload/thread/source.h"
#include "preload/thread/thread_lifecycle.h"

#define STATUS_FILE "/proc/thread-self/status"
#define MIN_INTERVAL_NS (16 * NS_PER_MS)
#define MAX_INTERVAL_NS (250 * NS_PER_MS)

enum {
    /* The interval between records is the elapsed time divided by this, within the limits above. */
    RESOLUTION = 64,
    /* The kernel sums the usage of all threads for each record. */
    INTERVAL_PER_THREAD_NS = 100000,
    TICKS_BETWEEN_NAMES = 32,
    STATUS_BYTES = 4096,
    STATM_BYTES = 128,
    SMALL_FAULTS = 1024,
    SMALL_PEAK = 8 << 20,
};

static _Atomic uint64_t next_due_ns;
static _Atomic bool is_reading;
static struct descriptor *statm_file;

/* getrusage's peak RSS survives exec, so it is this image's own only once it exceeds this. */
static uint64_t inherited_peak;
static _Atomic uint64_t seen_peak;

static void start(struct thread *thread)
{
    (void)thread;
    next_due_ns = clock_origin.monotonic_ns;
    is_reading = false;
    statm_file = NULL;
    seen_peak = 0;
    title_start();
    usage_of_process(&inherited_peak);
    inherited_start(process.is_forked ? inherited_peak : 0);
}

/* Kept open, because each open() would briefly take the lowest free descriptor from the program. */
static void open_statm(void)
{
    if (!descriptors_have_room() || !descriptors_begin_open())
        return;
    long fd = SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        statm_file = descriptor_adopt((int)fd);
    descriptors_end_open();
}

static void read_statm(char text[STATM_BYTES])
{
    if (atomic_exchange(&is_reading, true))
        return;
    if (!statm_file)
        open_statm();
    int fd = statm_file ? descriptor_get(statm_file) : -1;
    if (fd >= 0) {
        long length = SYSCALL(SYS_pread64, fd, text, STATM_BYTES - 1, 0);
        text[MAX(length, 0)] = '\0';
        descriptor_put(statm_file);
    } else if (statm_file) {
        descriptor_close(statm_file);
        statm_file = NULL;
    }
    is_reading = false;
}

/* Only the status file has this image's own peak, but it costs ten times as much as statm. */
static struct resident_size read_status(void)
{
    char text[STATUS_BYTES];
    descriptors_read_file(STATUS_FILE, text, sizeof(text));
    uint64_t files_kb =
        text_number_after(text, "\nRssFile:") + text_number_after(text, "\nRssShmem:");
    return (struct resident_size){text_number_after(text, "\nVmHWM:") * 1024,
                                  text_number_after(text, "\nVmRSS:") * 1024, files_kb * 1024};
}

struct resident_size status_read_resident(bool is_last)
{
    if (is_last)
        return read_status();
    char text[STATM_BYTES] = "";
    const char *pages = text;
    read_statm(text);
    text_take_number(&pages); /* the virtual size */
    struct resident_size resident = {.all = text_take_number(&pages) * page_size()};
    resident.files = text_take_number(&pages) * page_size();
    return resident;
}

/*
 * Opening /proc would add a third to the cost of a child that ends before its first tick. If it is
 * small, it makes do with the peak of getrusage, provided that that is its own or is small too.
 */
static bool is_brief_child(const struct dump_usage *used, uint64_t peak)
{
    return !process.is_first && !seen_peak && used->minor_faults < SMALL_FAULTS &&
           (process.is_forked || peak <= SMALL_PEAK);
}

static void write_status(struct thread *thread, bool is_last)
{
    uint64_t peak;
    struct dump_usage used = usage_less(usage_of_process(&peak), &usage_start.earlier_process);
    struct resident_size resident = {0};
    if (!is_last || !is_brief_child(&used, peak))
        resident = status_read_resident(is_last);
    seen_peak = MAX(seen_peak, resident.all);
    if (resident.peak)
        peak = resident.peak;
    else if (peak <= inherited_peak && seen_peak)
        peak = seen_peak;
    WRITE_RECORD(&thread->writer, DUMP_STATUS, .user_ns = used.user_ns, .kernel_ns = used.kernel_ns,
                 .minor_faults = used.minor_faults, .major_faults = used.major_faults,
                 .voluntary_switches = used.voluntary_switches,
                 .involuntary_switches = used.involuntary_switches, .peak_resident = peak,
                 .resident = resident.all, .resident_shared = resident.files,
                 .resident_inherited = inherited_estimate(resident, used.minor_faults));
}

static void on_interrupt(struct thread *thread, struct interrupt *interrupt)
{
    uint32_t *ticks = thread->source_state[SOURCE_STATUS];
    if (!interrupt->is_tick || interrupt->in_profiler)
        return;
    if ((*ticks)++ % TICKS_BETWEEN_NAMES == 0)
        thread_note_name(thread);

    uint64_t now = clock_monotonic_ns();
    uint64_t due = next_due_ns;
    uint64_t interval = (now - clock_origin.monotonic_ns) / RESOLUTION;
    interval = MAX(interval, (uint64_t)thread_pool_size() * INTERVAL_PER_THREAD_NS);
    interval = MIN(MAX(interval, MIN_INTERVAL_NS), MAX_INTERVAL_NS);
    if (now < due || !atomic_compare_exchange_strong(&next_due_ns, &due, now + interval))
        return;
    dump_header->ns_per_unit = clock_ns_per_unit();
    write_status(thread, false);
    title_record(&thread->writer, false);
    decoder_failures_record(&thread->writer);
    message_record(&thread->writer);
}

static void finish(struct thread *self)
{
    write_status(self, true);
    title_record(&self->writer, true);
}

const struct source status_source = {
    .thread_state_size = sizeof(uint32_t),
    .start = start,
    .interrupt = on_interrupt,
    .finish = finish,
};
