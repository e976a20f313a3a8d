#include "analyzer/dump/dump.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/ring.h"
#include "analyzer/dump/scan.h"

/* Recognizes files that users are likely to mistake for a dump. */
static const char *file_type_hint(const uint8_t *bytes, size_t size)
{
    if (size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0)
        return "; it is a program, which `profinj record -- PROGRAM` would profile";
    if (size >= 8 && memcmp(bytes, "PERFILE2", 8) == 0)
        return "; it was written by perf";
    return "";
}

/* Returns an error message, or NULL. */
static char *header_parse(const char *path, const uint8_t *bytes, size_t size,
                          struct dump_header *header)
{
    if (size == 0)
        return xasprintf("%s: the file is empty", path);
    if (memcmp(bytes, DUMP_MAGIC, size < sizeof(DUMP_MAGIC) ? size : sizeof(DUMP_MAGIC)) != 0)
        return xasprintf("%s: not a profinj dump%s", path, file_type_hint(bytes, size));
    memset(header, 0, sizeof(*header));
    memcpy(header, bytes, size < sizeof(*header) ? size : sizeof(*header));
    if (header->version > DUMP_NEWEST_VERSION)
        return xasprintf("%s: dump format version %u is newer than version %d, which this profinj "
                         "reads; use a newer profinj",
                         path, header->version, DUMP_NEWEST_VERSION);
    if (size < sizeof(*header))
        return xasprintf("%s: the file is cut short at offset %zu, inside its header", path, size);
    if (header->version == 0 || header->header_size == 0 || header->header_size % DUMP_PAGE != 0 ||
        header->header_size > DUMP_MAX_CHUNK)
        return xasprintf("%s: the header is damaged at offset %zu", path,
                         header->version ? offsetof(struct dump_header, header_size)
                                         : offsetof(struct dump_header, version));
    if (!arch_for_elf_machine(header->machine))
        return xasprintf("%s: recorded on an architecture that this profinj cannot read (ELF "
                         "machine %u); use a newer profinj",
                         path, header->machine);
    header->host[sizeof(header->host) - 1] = '\0';
    return NULL;
}

static char *header_read(const char *path, int fd, struct dump_header *header, struct stat *file)
{
    if (fstat(fd, file) != 0)
        return xasprintf("%s: %s", path, strerror(errno));
    if (!S_ISREG(file->st_mode))
        return xasprintf("%s: not a regular file, so not a profinj dump", path);
    uint8_t bytes[sizeof(*header)];
    ssize_t size = pread(fd, bytes, sizeof(bytes), 0);
    if (size < 0)
        return xasprintf("%s: %s", path, strerror(errno));
    char *error = header_parse(path, bytes, size, header);
    /* A ring grows before its header says so, and may have grown since the first call. */
    if (!error && header->version == DUMP_RING_VERSION)
        fstat(fd, file);
    return error;
}

/* Returns the descriptor, or -1. */
static int file_open(const char *path, struct dump_header *header, struct stat *file, char **error)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        *error = xasprintf("%s: %s%s", path, strerror(errno),
                           errno == EACCES ? "; a dump is readable by its owner alone" : "");
        return -1;
    }
    *error = header_read(path, fd, header, file);
    if (!*error)
        return fd;
    close(fd);
    return -1;
}

bool dump_read_header(const char *path, struct dump_header *header, char **error)
{
    struct stat file;
    int fd = file_open(path, header, &file, error);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

struct dump_ring_header dump_read_ring_header(const char *path, const struct dump_header *header)
{
    struct dump_ring_header ring = {0};
    int fd =
        header->version == DUMP_RING_VERSION ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return ring;
    if (pread(fd, &ring, sizeof(ring), DUMP_RING_HEADER_OFFSET) != sizeof(ring))
        memset(&ring, 0, sizeof(ring));
    close(fd);
    return ring;
}

/* A checkpoint does not follow the blocks of a pool, which end with the memory that holds them. */
static bool is_copied(const struct dump_header *header, struct dump_window window)
{
    return header->version == DUMP_RING_VERSION ||
           (window.checkpoint && !(header->flags & DUMP_HAS_POOLS));
}

/* `fd` is the dump's file, or -1 for bytes in memory. */
static void dump_read(struct dump *dump, int fd, struct dump_window window)
{
    dump->begin_ns = dump->offset_ns;
    if (is_copied(&dump->header, window))
        dump_copy_window(dump, fd, window);
    else
        dump_find_chunks(dump, fd);
    dump_read_definitions(dump);
}

static struct dump *dump_create(const char *path, const struct dump_header *header,
                                const uint8_t *bytes, size_t size)
{
    struct dump *dump = xcalloc(1, sizeof(*dump));
    dump->path = xstrdup(path);
    memcpy(&dump->header, header, sizeof(*header));
    dump->arch = arch_for_elf_machine(header->machine);
    dump->page_size = header->header_size; /* the library gives its header one page */
    dump->ns_per_unit = header->ns_per_unit;
    dump->bytes = bytes;
    dump->size = size;
    dump->file_size = size;
    return dump;
}

struct dump *dump_open(const char *path, uint64_t run_start_ns, char **error)
{
    return dump_open_window(path, run_start_ns, (struct dump_window){0}, error);
}

struct dump *dump_open_window(const char *path, uint64_t run_start_ns, struct dump_window window,
                              char **error)
{
    struct dump_header header = {0};
    struct stat file;
    int fd = file_open(path, &header, &file, error);
    if (fd < 0)
        return NULL;
    bool is_mapped = !is_copied(&header, window);
    void *bytes = !is_mapped ? NULL : mmap(NULL, file.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) {
        *error = xasprintf("%s: cannot map the file: %s", path, strerror(errno));
        close(fd);
        return NULL;
    }
    struct dump *dump = dump_create(path, &header, bytes, file.st_size);
    dump->is_mapped = is_mapped;
    if (header.start_realtime_ns > run_start_ns)
        dump->offset_ns = (header.start_realtime_ns - run_start_ns) % SCAN_TIME_LIMIT;
    dump_read(dump, fd, window);
    close(fd);
    return dump;
}

struct dump *dump_open_bytes(const char *name, const uint8_t *bytes, size_t size, char **error)
{
    struct dump_header header = {0};
    *error = header_parse(name, bytes, size, &header);
    if (*error)
        return NULL;
    struct dump *dump = dump_create(name, &header, bytes, size);
    dump_read(dump, -1, (struct dump_window){0});
    return dump;
}

void dump_close(struct dump *dump)
{
    if (dump->is_mapped)
        munmap((void *)dump->bytes, dump->size);
    dump->is_mapped = false;
    free(dump->copied_bytes);
    dump->bytes = dump->copied_bytes = NULL;
    dump->size = 0;
    for (size_t i = 0; i < dump->module_count; i++)
        dump->modules[i].image = (struct dump_bytes){0};
    free(dump->nodes);
    free(dump->definitions);
    free(dump->chunks);
    dump->nodes = NULL;
    dump->definitions = NULL;
    dump->chunks = NULL;
    dump->node_count = dump->definition_count = dump->chunk_count = 0;
    free(dump->low_stack_ids);
    dump->low_stack_ids = NULL;
    dump->low_stack_limit = 0;
    id_map_deinit(&dump->high_stack_ids);
    id_map_deinit(&dump->thread_ids);
}

void dump_destroy(struct dump *dump)
{
    if (!dump)
        return;
    dump_close(dump);
    for (size_t i = 0; i < dump->module_count; i++)
        free(dump->modules[i].path);
    for (size_t i = 0; i < dump->thread_count; i++)
        free(dump->threads[i].name);
    for (size_t i = 0; i < dump->text_count; i++)
        free(dump->texts[i].text);
    free(dump->modules);
    free(dump->threads);
    free(dump->texts);
    free(dump->path);
    free(dump);
}

const char *dump_setting(const struct dump *dump, const char *name)
{
    AUTO_FREE char *start = xasprintf("PROFINJ_%s=", name);
    for (size_t i = 0; i < dump->text_count; i++) {
        const struct dump_text *text = &dump->texts[i];
        if (text->kind == DUMP_TEXT_SETTING && starts_with(text->text, start))
            return text->text + strlen(start);
    }
    return NULL;
}

const struct dump_text *dump_text(const struct dump *dump, enum dump_text_kind kind)
{
    for (size_t i = 0; i < dump->text_count; i++) {
        if (dump->texts[i].kind == kind)
            return &dump->texts[i];
    }
    return NULL;
}

void dump_mark_damaged(struct dump *dump, uint64_t offset, const char *what)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!dump->damage.what)
        dump->damage = (struct dump_damage){what, offset};
    pthread_mutex_unlock(&lock);
}

struct dump_sampling dump_block_sampling(const struct dump *dump, uint64_t size)
{
    double period = (double)dump->header.heap_period;
    uint64_t doublings = size >> DUMP_DOUBLINGS_SHIFT;
    if (dump->header.flags & DUMP_HEAP_AUTO && doublings <= DUMP_MAX_DOUBLINGS) {
        size -= doublings << DUMP_DOUBLINGS_SHIFT;
        period = ldexp(period, (int)doublings);
    }
    if (period == 0 || size >= dump->header.heap_always)
        return (struct dump_sampling){size, 1, 0};
    return (struct dump_sampling){size, -expm1(-((double)size + 1) / period), period};
}

double dump_duration_ns(const struct dump *dump, uint64_t timestamp_units)
{
    return ldexp((double)timestamp_units * (double)dump->ns_per_unit, -32);
}
