#include "analyzer/views/annotate/source_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"

enum {
    LARGEST_SOURCE = 256 << 20
};

static size_t read_all(int fd, char *text, size_t size)
{
    size_t length = 0;
    for (ssize_t part; length < size && (part = read(fd, text + length, size - length)) > 0;)
        length += part;
    return length;
}

static void split_lines(struct source_file *source, size_t length)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *end = source->text + length;
    char *line = source->text;
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    while (line < end) {
        char *newline = memchr(line, '\n', end - line);
        char *line_end = newline ? newline : end;
        if (line_end > line && line_end[-1] == '\r')
            line_end[-1] = '\0';
        *line_end = '\0';
        *ARRAY_PUSH(source->lines, source->line_count, source->line_capacity) = line;
        line = line_end + 1;
    }
}

void source_file_init(struct source_file *source, struct symbols *symbols,
                      const struct module *module, const char *file)
{
    *source = (struct source_file){.file = file};
    const char *path = symbols_source_path(symbols, module, file);
    /* A `#line` can name anything, a pipe too. */
    int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE) {
        uint64_t built_ns = symbols_module_mtime_ns(module);
        uint64_t written_ns = status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec;
        source->path = path;
        source->is_newer = built_ns != 0 && written_ns > built_ns;
        source->text = xcalloc(status.st_size + 1, 1);
        split_lines(source, read_all(fd, source->text, status.st_size));
    }
    close(fd);
}

void source_file_deinit(struct source_file *source)
{
    free(source->lines);
    free(source->text);
    *source = (struct source_file){0};
}

void source_file_warn(const struct source_file *source, const struct module *module,
                      struct warnings *warnings)
{
    if (!source->path)
        warnings_add(warnings, "source-missing",
                     "the source file %s is missing; if it is elsewhere, pass --source-map OLD=NEW",
                     source->file);
    else if (source->is_newer)
        warnings_add(warnings, "source-newer",
                     "%s is newer than the binary %s, so costs may stand beside the wrong text; "
                     "rebuild and record again, or pass --source-map with the old source",
                     source->path, module->name);
}

const char *source_file_line(const struct source_file *source, uint32_t line)
{
    return line >= 1 && line <= source->line_count ? source->lines[line - 1] : NULL;
}
