#include "preload/runtime/children.h"

#include <limits.h>
#include <string.h>
#include <sys/resource.h>

#include "preload/runtime/child_environment.h"
#include "preload/sys/text.h"
#include "preload/thread/thread.h"

static uint64_t ns_of(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

/* A process that has reaped no child writes nothing. */
static void write_reaped(struct writer *writer, uint32_t pid, uint64_t flags, int status)
{
    struct rusage usage = {0};
    SYSCALL(SYS_getrusage, RUSAGE_CHILDREN, &usage);
    uint64_t user_ns = ns_of(usage.ru_utime), kernel_ns = ns_of(usage.ru_stime);
    if (user_ns || kernel_ns)
        WRITE_RECORD(writer, DUMP_REAPED, .pid = pid, .flags = flags, .status = (uint32_t)status,
                     .user_ns = user_ns, .kernel_ns = kernel_ns);
}

/* The totals survive an exec, so a run can begin with those of a shell's earlier commands. */
void children_begin(struct writer *writer)
{
    if (process.is_first && dump_header->image == 0)
        write_reaped(writer, 0, DUMP_REAPED_BEFORE_RUN, 0);
}

/* Covers the children that were reaped past the hooks. */
void children_finish(struct writer *writer)
{
    write_reaped(writer, 0, 0, 0);
}

void children_note_reaped(uint32_t pid, const int *status)
{
    struct thread *thread =
        process_is_recording() && process_is_own() ? thread_enter_or_borrow() : NULL;
    if (!thread)
        return;
    write_reaped(&thread->writer, pid, status ? DUMP_REAPED_HAS_STATUS : 0, status ? *status : 0);
    thread_leave(thread);
}

struct program_note {
    struct writer *writer;
    uint32_t pid;
    const char *program;
    char *const *variables;
};

static void write_program(void *argument)
{
    const struct program_note *note = argument;
    uintptr_t readable_page = 0;
    const char *program = string_is_readable(note->program, &readable_page) ? note->program : "";
    char path[PATH_MAX] = "";
    /* A command line for a shell, which comes with no pid, is not a path. */
    bool is_relative = note->pid && program[0] != '/' && strchr(program, '/');
    if (is_relative && SYSCALL(SYS_getcwd, path, sizeof(path)) > 0 &&
        strncmp(program, "./", 2) == 0)
        program += 2;
    size_t length = strlen(path);
    length +=
        text_format(path + length, sizeof(path) - length, "%s%s", length > 1 ? "/" : "", program);
    WRITE_RECORD(note->writer, DUMP_PROGRAM, .pid = note->pid,
                 .flags = child_environment_scan(note->variables).losses, .path = {path, length});
}

/* A child of vfork may use its parent's writer, because that thread is suspended meanwhile. */
void children_note_program(uint32_t pid, const char *program, char *const variables[])
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    thread_run(thread, write_program,
               &(struct program_note){&thread->writer, pid, program, variables});
    thread_leave(thread);
}
