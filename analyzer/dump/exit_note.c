#include "analyzer/dump/exit_note.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"

#define MAGIC "profinj exit 1\n"

/* Keeps sums of these figures from overflowing. */
#define MAX_NS (UINT64_C(1) << 56)

void exit_note_write(const char *directory, const struct exit_note *note)
{
    AUTO_FREE char *name = xasprintf("%s.%u" EXIT_NOTE_SUFFIX, note->host, note->pid);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    AUTO_CLOSE int parent = open(directory, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_CLOSE int fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    int length = dprintf(
        fd,
        MAGIC "pid %u\nwait_status %d\nstart_realtime_ns %" PRIu64 "\nelapsed_ns %" PRIu64
              "\nuser_ns %" PRIu64 "\nkernel_ns %" PRIu64 "\nhost %s\nprogram %.*s\nproblem %.*s\n",
        note->pid, note->wait_status, note->start_realtime_ns, note->elapsed_ns, note->user_ns,
        note->kernel_ns, note->host, (int)strcspn(note->program, "\n"), note->program,
        (int)strcspn(note->problem, "\n"), note->problem);
    if (length < 0)
        unlinkat(parent, name, 0);
}

/* The rest of the line that starts with a key, or "". */
static const char *value_of(const char *text, const char *key)
{
    AUTO_FREE char *start = xasprintf("\n%s ", key);
    const char *line = strstr(text, start);
    return line ? line + strlen(start) : "";
}

static uint64_t number_of(const char *text, const char *key)
{
    return strtoull(value_of(text, key), NULL, 10);
}

static void copy_value(const char *text, const char *key, char *out, size_t size)
{
    const char *value = value_of(text, key);
    snprintf(out, size, "%.*s", (int)strcspn(value, "\n"), value);
}

bool exit_note_read(const char *path, struct exit_note *note)
{
    char text[4096] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || pread(fd, text, sizeof(text) - 1, 0) < 0 || !starts_with(text, MAGIC) ||
        !strstr(text, "\nproblem "))
        return false;
    *note = (struct exit_note){
        .pid = (uint32_t)number_of(text, "pid"),
        .wait_status = (uint16_t)number_of(text, "wait_status"),
        .start_realtime_ns = number_of(text, "start_realtime_ns"),
        .elapsed_ns = number_of(text, "elapsed_ns"),
        .user_ns = number_of(text, "user_ns"),
        .kernel_ns = number_of(text, "kernel_ns"),
    };
    copy_value(text, "host", note->host, sizeof(note->host));
    copy_value(text, "program", note->program, sizeof(note->program));
    copy_value(text, "problem", note->problem, sizeof(note->problem));
    return note->elapsed_ns < MAX_NS && note->user_ns < MAX_NS && note->kernel_ns < MAX_NS;
}
