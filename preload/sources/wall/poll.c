#include "preload/sources/wall/poll.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <string.h>
#include <sys/wait.h>

#include "preload/dump/message.h"
#include "preload/dump/modules.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/memory_reader.h"
#include "preload/sys/text.h"
#include "preload/thread/backtrace.h"
#include "preload/thread/interpreter.h"

enum {
    OPEN_THREADS = 128,
    LINE_BYTES = 192,
    STATUS_BYTES = 4096,
    /* A blocked thread's line ends with its stack pointer and its PC. */
    MAX_FIELDS = ARCH_SYSCALL_ARGUMENTS + 2,
};

enum task_file {
    FILE_SYSCALL,
    FILE_SCHEDSTAT,
    FILE_STATUS,
    TASK_FILES,
};

static const char *const file_names[TASK_FILES] = {"syscall", "schedstat", "status"};

/* A thread's open files. Each is a descriptor or a negated error number. */
struct task_files {
    uint32_t thread;
    long descriptors[TASK_FILES];
};

/* The directory is kept open, so that a chroot does not take it away. */
static long task_directory;
static struct task_files open_files[OPEN_THREADS];

static void close_files(struct task_files *files)
{
    for (int i = 0; files->thread && i < TASK_FILES; i++)
        SYSCALL(SYS_close, files->descriptors[i]);
    files->thread = 0;
}

static bool open_task(struct task_files *files, const struct thread *thread)
{
    close_files(files);
    files->thread = thread->number;
    for (int i = 0; i < TASK_FILES; i++) {
        char path[32];
        text_format(path, sizeof(path), "%u/%s", thread->proc_tid, file_names[i]);
        files->descriptors[i] = SYSCALL(SYS_openat, task_directory, path, O_RDONLY | O_CLOEXEC);
    }
    return files->descriptors[TASK_FILES - 1] != -EMFILE;
}

static const struct task_files *files_of(const struct thread *thread)
{
    struct task_files *files = &open_files[thread->number % OPEN_THREADS];
    if (files->thread == thread->number)
        return files;
    if (!open_task(files, thread)) {
        for (int i = 0; i < OPEN_THREADS; i++)
            close_files(&open_files[i]);
        open_task(files, thread);
    }
    static bool has_warned;
    if (files->descriptors[FILE_SYSCALL] == -EACCES && !has_warned) {
        has_warned = true;
        message_keep("some waits have no stack: /proc/self/task is closed to a process that has "
                     "changed its user or made itself undumpable");
    }
    return files;
}

/* The link reads "PID/task/TID". */
void wall_poll_identify(struct thread *self)
{
    char link[48] = "";
    SYSCALL(SYS_readlinkat, AT_FDCWD, "/proc/thread-self", link, sizeof(link) - 1);
    uint32_t found = text_number_after(link, "/task/");
    self->proc_tid = found ? found : self->tid;
}

/* A thread may wake while its stack is walked, and unmap a page between the test and the read. */
static void prepare_safe_reads(void)
{
    if (!syscalls_are_filtered())
        return;
    long memory = SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (memory >= 0)
        memory_reader_use_file((int)memory);
}

long wall_poll_start(const struct thread *first)
{
    memset(open_files, 0, sizeof(open_files));
    long result = SYSCALL(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
    if (result < 0)
        return result;
    prepare_safe_reads();
    task_directory = SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/task", O_PATH | O_CLOEXEC);
    return MIN(task_directory < 0 ? task_directory : files_of(first)->descriptors[FILE_SYSCALL], 0);
}

/* The last field of the leader's stat file. */
int wall_poll_exit_status(void)
{
    char text[1024];
    descriptors_read_file("/proc/self/stat", text, sizeof(text));
    const char *field = strrchr(text, ' ');
    return field ? WEXITSTATUS(text_take_number(&field)) : 0;
}

/* Only the sampler has `files`. For other callers the file is opened and closed again. */
static void read_file(const struct thread *thread, const struct task_files *files,
                      enum task_file file, char *text, size_t size)
{
    long length =
        files ? SYSCALL(SYS_pread64, files->descriptors[file], text, size - 1, 0)
              : (long)descriptors_read_task_file(thread->proc_tid, file_names[file], text, size);
    text[MAX(length, 0)] = '\0';
}

static void read_scheduler(const struct thread *thread, const struct task_files *files,
                           struct thread_times *times)
{
    char text[STATUS_BYTES];
    const char *cursor = text;
    read_file(thread, files, FILE_SCHEDSTAT, text, sizeof(text));
    times->lacks_scheduler = !*text;
    text_take_number(&cursor);
    uint64_t queued_ns = text_take_number(&cursor), timeslices = text_take_number(&cursor);
    if (timeslices <= times->timeslices)
        return;
    read_file(thread, files, FILE_STATUS, text, sizeof(text));
    times->preemptions = text_number_after(text, "nonvoluntary_ctxt_switches:");
    times->queued_ns = queued_ns;
    times->timeslices = timeslices;
}

void wall_poll_scheduler(const struct thread *thread, struct thread_times *times)
{
    read_scheduler(thread, NULL, times);
}

/* Reads the numbers that follow " 0x", and returns how many there are. */
static int parse_fields(const char *line, uint64_t fields[MAX_FIELDS])
{
    int count = 0;
    for (; count < MAX_FIELDS && (line = strchr(line, 'x')); count++) {
        fields[count] = 0;
        for (line++; *line > ' '; line++)
            fields[count] = fields[count] * 16 + (*line <= '9' ? *line - '0' : *line - 'a' + 10);
    }
    return count;
}

/* The line is "running", or "-1 SP PC", or a system call's number and arguments and then those. */
static bool parse_wait(const char *line, struct wait_site *site, struct unwind_registers *registers)
{
    uint64_t fields[MAX_FIELDS];
    int count = parse_fields(line, fields);
    if (count < 2)
        return false;
    bool in_call = count == MAX_FIELDS;
    *site = (struct wait_site){
        .kind = in_call ? DUMP_WAIT_SYSTEM_CALL : DUMP_WAIT_BLOCKED,
        .system_call = text_take_number(&line),
    };
    const struct interpreter *interpreter = interpreter_current;
    if (in_call && site->system_call == SYS_futex && interpreter && interpreter->is_global_lock &&
        interpreter->is_global_lock(fields[0]))
        site->flags |= DUMP_SAMPLE_GIL;
    arch_registers_of_blocked_thread(fields[count - 2], fields[count - 1], in_call ? fields : NULL,
                                     registers);
    return true;
}

static uint64_t cpu_ns_of(const struct thread *thread)
{
    return clock_read_ns(clock_of_thread(thread->tid, THREAD_CLOCK_EXACT));
}

bool wall_poll(struct thread *self, const struct thread *thread, struct thread_poll *poll)
{
    uint64_t cpu_ns = cpu_ns_of(thread);
    poll->times.now_ns = clock_monotonic_ns();
    if (!cpu_ns)
        return false;
    bool has_run = cpu_ns != poll->times.cpu_ns;
    if (poll->is_blocked && !has_run)
        return true;
    poll->times.cpu_ns = cpu_ns;

    const struct task_files *files = files_of(thread);
    char line[LINE_BYTES], again[LINE_BYTES];
    read_scheduler(thread, files, &poll->times);
    read_file(thread, files, FILE_SYSCALL, line, sizeof(line));
    if (!*line) {
        poll->is_blocked = !has_run;
        poll->site = (struct wait_site){thread->writer.context, 0, DUMP_SAMPLE_REMAINDER,
                                        DUMP_WAIT_UNKNOWN, 0};
        return true;
    }
    struct unwind_registers registers;
    struct wait_site site;
    poll->is_blocked = parse_wait(line, &site, &registers);
    if (!poll->is_blocked)
        return true;
    if (!registers.value[UNWIND_SP]) {
        poll->is_blocked = false;
        return false;
    }
    site.context = thread->writer.context;
    site.stack = stack_of_blocked(self, thread, &registers, &site.flags);
    if (thread->in_profiler && modules_is_own_code(registers.value[UNWIND_PC]))
        site.flags |= DUMP_SAMPLE_PROFILER;
    poll->site = site;
    /* The stack is valid if the thread has not run meanwhile, or is in an identical call again. */
    if (cpu_ns_of(thread) != cpu_ns) {
        read_file(thread, files, FILE_SYSCALL, again, sizeof(again));
        poll->is_blocked = strcmp(line, again) == 0;
    }
    return true;
}
