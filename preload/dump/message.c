#include "preload/dump/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "preload/dump/process.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/text.h"

#define PREFIX "profinj: "

enum {
    LINE_BYTES = 1024,
    KEPT_LINES = 16,
};

static struct {
    _Atomic uint32_t length; /* stored last; 0 again once the dump has the line */
    char text[LINE_BYTES];
} kept[KEPT_LINES];
static _Atomic uint32_t kept_count;

static struct {
    bool is_open;
    bool is_terminal;
    dev_t device;
    ino_t inode;
} original;

void message_start(void)
{
    struct stat status = {0};
    struct termios modes;
    original.is_open = SYSCALL(SYS_fstat, STDERR_FILENO, &status) == 0;
    original.is_terminal =
        S_ISCHR(status.st_mode) && SYSCALL(SYS_ioctl, STDERR_FILENO, TCGETS, &modes) == 0;
    original.device = status.st_dev;
    original.inode = status.st_ino;
}

static bool stderr_is_original(void)
{
    struct stat status = {0};
    return original.is_open && SYSCALL(SYS_fstat, STDERR_FILENO, &status) == 0 &&
           status.st_dev == original.device && status.st_ino == original.inode;
}

static size_t format_line(char line[LINE_BYTES], const char *format, va_list arguments)
{
    size_t length = text_format(line, LINE_BYTES, PREFIX);
    length += text_format_list(line + length, LINE_BYTES - length, format, arguments);
    for (size_t i = 0; i < length; i++) {
        bool is_c1 = i + 1 < length && line[i] == '\xc2' && (line[i + 1] & 0xe0) == 0x80;
        if (is_c1)
            line[i + 1] = '?';
        if (is_c1 || (uint8_t)line[i] < ' ' || line[i] == '\x7f')
            line[i] = '?';
    }
    line[length] = '\n';
    return length + 1;
}

/* Signals are blocked. A broken pipe or a file size limit must not kill the program. */
static void write_line(int fd, const char *line, size_t length)
{
    long result = SYSCALL(SYS_write, fd, line, length);
    if (result == -EPIPE || result == -EFBIG)
        signal_take_pending(signal_bit(result == -EPIPE ? SIGPIPE : SIGXFSZ), NULL);
}

static void keep_line(const char *line, size_t length)
{
    uint32_t index = atomic_fetch_add(&kept_count, 1);
    if (index >= KEPT_LINES)
        return;
    length -= strlen(PREFIX "\n");
    memcpy(kept[index].text, line + strlen(PREFIX), length);
    kept[index].length = length;
}

/* For programs that close stderr as they exit, as GNU coreutils do. */
static void write_to_terminal(const char *line, size_t length)
{
    int fd = descriptors_open_briefly("/dev/tty", O_WRONLY | O_NOCTTY);
    if (fd >= 0)
        write_line(fd, line, length);
    descriptors_close_brief(fd);
}

bool message_has_terminal(void)
{
    return original.is_terminal && !process.settings.quiet;
}

void message_send(enum message_route route, const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    size_t length = format_line(line, format, arguments);
    va_end(arguments);

    if (route != MESSAGE_TERMINAL)
        keep_line(line, length);
    if (route == MESSAGE_DUMP || process.settings.quiet)
        return;
    uint64_t mask = signal_mask_block_all();
    if (stderr_is_original())
        write_line(STDERR_FILENO, line, length);
    else if (route == MESSAGE_TERMINAL)
        write_to_terminal(line, length);
    signal_mask_restore(mask);
}

void message_record(struct writer *writer)
{
    for (uint32_t i = 0; i < MIN(kept_count, KEPT_LINES); i++) {
        uint32_t length = kept[i].length ? atomic_exchange(&kept[i].length, 0) : 0;
        if (length)
            WRITE_RECORD(writer, DUMP_TEXT, .kind = DUMP_TEXT_MESSAGE,
                         .text = {kept[i].text, length});
    }
}
