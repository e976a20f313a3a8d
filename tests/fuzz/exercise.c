#include "tests/fuzz/exercise.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/commands/dispatch.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/observers.h"
#include "analyzer/dump/replay.h"
#include "analyzer/views/report/row_table.h"

/* Not through stderr, which is silenced while a command runs. */
#define PROMISE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (dprintf(STDERR_FILENO, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), \
                    abort()))

/* As the root of the paths in an input, and as the cache: nothing can be found or made under it. */
static char nowhere[] = "/dev/null";

static void check_definitions(const struct dump *dump)
{
    PROMISE(dump->node_count <= dump->size && dump->thread_count <= dump->size);
    for (size_t i = 1; i < dump->node_count; i++) {
        const struct dump_node *node = &dump->nodes[i];
        PROMISE(node->parent < i && node->depth == dump->nodes[node->parent].depth + 1);
        const struct dump_module *module = dump_module_at(dump, node->address, node->time_ns);
        PROMISE(!module || (module->start <= node->address && node->address < module->end));
    }
    for (size_t i = 1; i < dump->thread_count; i++)
        PROMISE(dump->threads[i].creator < i && dump->threads[i].creator_stack < dump->node_count);
}

static void check_origin(const struct dump *dump, struct sample_context context, uint64_t passed_ns)
{
    PROMISE(context.stack < dump->node_count && context.thread < dump->thread_count);
    PROMISE(context.time_ns <= passed_ns);
}

static void check_record(const struct dump *dump, const struct record *record, uint64_t passed_ns)
{
    if (record->kind != RECORD_HEAP) {
        check_origin(dump, record->context, passed_ns);
        return;
    }
    PROMISE(record->heap.first < record->heap.end);
    for (const struct heap_record *heap = record->heap.first; heap < record->heap.end; heap++)
        check_origin(dump, heap_record_context(heap), passed_ns);
}

void exercise_reader(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *error = NULL;
    struct dump *dump = dump_open_bytes("input", bytes, size, &error);
    PROMISE(!dump == !!error);
    if (!dump)
        return;
    check_definitions(dump);
    struct replay *replay = replay_create(dump, UINT64_MAX, REPLAY_BY_TIME);
    const struct record *records;
    for (size_t count, seen = 0; (count = replay_next(replay, &records));) {
        seen += count;
        PROMISE(seen <= size);
        for (size_t i = 0; i < count; i++)
            check_record(dump, &records[i], replay_time_ns(replay));
    }
    PROMISE(dump_last_time_ns(dump) <= replay_time_ns(replay) && dump->damage.offset <= size);
    replay_destroy(replay);
    dump_destroy(dump);
}

/* However they are grouped, the rows' own weights make up the whole. */
static void check_rows(const struct profile *profile, enum metric metric, enum row_key by,
                       enum format format, FILE *out)
{
    struct rows_options options = {.by = by};
    struct rows rows;
    rows_init(profile, metric, &options, &rows);
    double sum = 0, slack = 1e-6 * rows.total.value;
    for (size_t i = 0; i < rows.count; i++) {
        const struct row *row = &rows.items[i];
        PROMISE(row->self.value >= 0 && row->self.value <= row->total.value + slack);
        PROMISE(row->total.value <= rows.total.value + slack);
        sum += row->self.value;
    }
    PROMISE(fabs(sum - rows.total.value) <= slack);
    row_report_print(&(struct row_report){profile, metric, &options, &rows}, format, out);
    rows_deinit(&rows);
}

static void check_profile(const char *path, uint32_t choice)
{
    struct query query = {.paths = &path,
                          .path_count = 1,
                          .symbols.sysroot = nowhere,
                          .metrics = ALL_METRICS,
                          .bucket_count = choice & 1 ? 20 : 0,
                          .filter.user_code = choice & 2,
                          .filter.from_ns = choice & 4 ? 100 : 0,
                          .filter.to_ns = choice & 8 ? 5000 : 0,
                          .detail = choice / 16 % 3};
    AUTO_FREE char *error = NULL;
    AUTO_PROFILE struct profile *profile = load_profile(&query, &error);
    PROMISE(!profile == !!error);
    for (enum metric metric = 0; profile && metric < METRIC_COUNT; metric++) {
        if (profile->series[metric].count)
            check_rows(profile, metric, (choice + metric) % ROW_KEY_COUNT, choice % 3, stdout);
    }
}

static bool takes_sysroot(const char *name)
{
    const struct command *const *command = commands;
    while (strcmp((*command)->name, name) != 0)
        command++;
    return (*command)->groups & OPTIONS_SYMBOLS;
}

static void check_command(char *path, uint32_t choice)
{
    char *const lines[][2] = {
        {"report", "-ftext"},   {"info", "-ftext"},      {"info", "-fjson"},
        {"tree", "-ftext"},     {"memory", "-ftext"},    {"faults", "-ftext"},
        {"timeline", "-ftext"}, {"stat", "-ftext"},      {"regions", "-ftext"},
        {"jit", "-ftext"},      {"diagnose", "-ftext"},  {"diff", path},
        {"export", "-ffolded"}, {"export", "-fpprof"},   {"export", "-fspeedscope"},
        {"export", "-fsvg"},    {"export", "-ffirefox"}, {"export", "-fcallgrind"},
        {"export", "-fhtml"},
    };
    char *const *line = lines[choice % ARRAY_LENGTH(lines)];
    char *sysroot = takes_sysroot(line[0]) ? "--sysroot" : NULL;
    int status = command_run(line[0], (char *[]){line[1], path, sysroot, nowhere, NULL});
    PROMISE(status == STATUS_OK || status == STATUS_BAD_INPUT);
}

void exercise_profile(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("dump", MFD_CLOEXEC);
    ssize_t written = write(fd, bytes, size);
    PROMISE(written == (ssize_t)size);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    uint32_t choice = 0;
    for (size_t i = 0; i < size; i++)
        choice += bytes[i];

    setenv("XDG_CACHE_HOME", nowhere, 1);
    FILE *out = stdout, *errors = stderr;
    stdout = stderr = fopen("/dev/null", "we");
    PROMISE(stdout);
    check_profile(path, choice);
    check_command(path, choice);
    fclose(stdout);
    stdout = out;
    stderr = errors;
    close(fd);
}
