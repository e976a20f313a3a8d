#include "tests/fuzz/exercise.h"

#undef NDEBUG
#include <assert.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/replay.h"
#include "analyzer/export/formats.h"
#include "analyzer/report/info.h"
#include "analyzer/report/overview.h"
#include "analyzer/report/row_table.h"

static void check_definitions(const struct dump *dump)
{
    assert(dump->node_count <= dump->size && dump->thread_count <= dump->size);
    for (size_t i = 1; i < dump->node_count; i++) {
        const struct dump_node *node = &dump->nodes[i];
        assert(node->parent < i && node->depth == dump->nodes[node->parent].depth + 1);
        const struct dump_module *module = dump_module_at(dump, node->address, node->time_ns);
        assert(!module || (module->start <= node->address && node->address < module->end));
    }
    for (size_t i = 1; i < dump->thread_count; i++)
        assert(dump->threads[i].creator < i && dump->threads[i].creator_stack < dump->node_count);
}

void exercise_reader(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *error = NULL;
    struct dump *dump = dump_open_bytes("input", bytes, size, &error);
    assert(!dump == !!error);
    if (!dump)
        return;
    check_definitions(dump);
    struct replay *replay = replay_create(dump, UINT64_MAX);
    const struct record *records;
    for (size_t count, seen = 0; (count = replay_next(replay, &records));) {
        seen += count;
        assert(seen <= size);
        for (size_t i = 0; i < count; i++) {
            const struct origin *origin = &records[i].origin;
            assert(origin->stack < dump->node_count && origin->thread < dump->thread_count);
            assert(origin->time_ns <= replay_time_ns(replay));
        }
    }
    assert(dump_last_time_ns(dump) <= replay_time_ns(replay) && dump->damage.offset <= size);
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
        assert(row->self.value >= 0 && row->self.value <= row->total.value + slack);
        assert(row->total.value <= rows.total.value + slack);
        sum += row->self.value;
    }
    assert(fabs(sum - rows.total.value) <= slack);
    row_report_print(&(struct row_report){profile, metric, &options, &rows}, format, out);
    rows_deinit(&rows);
}

static void print_info(const struct profile *profile, FILE *out)
{
    struct table tables[9] = {0};
    info_run(profile, &tables[0]);
    info_settings(profile, &tables[1]);
    info_sampling(profile, &tables[2]);
    info_processes(profile, SIZE_MAX, &tables[3]);
    info_threads(profile, SIZE_MAX, &tables[4]);
    info_modules(profile, SIZE_MAX, &tables[5]);
    info_breaks(profile, SIZE_MAX, &tables[6]);
    info_losses(profile, SIZE_MAX, &tables[7]);
    info_messages(profile, SIZE_MAX, &tables[8]);
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
        table_print_csv(&tables[i], out);
        table_deinit(&tables[i]);
    }
}

static void print_profile(struct profile *profile, uint32_t choice)
{
    FILE *out = fopen("/dev/null", "we");
    assert(out);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (profile->series[metric].count)
            check_rows(profile, metric, (choice + metric) % ROW_KEY_COUNT, choice % 3, out);
    }
    overview_print(profile, out);
    print_info(profile, out);
    folded_write(&(struct export_job){.profile = profile, .out = out});
    fclose(out);
}

void exercise_profile(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("dump", MFD_CLOEXEC);
    assert(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    uint32_t choice = 0;
    for (size_t i = 0; i < size; i++)
        choice += bytes[i];

    /* The paths in the input lead nowhere under this root, and there is no cache to fill. */
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    struct query query = {.paths = (const char *const[]){path},
                          .path_count = 1,
                          .symbols.sysroot = "/dev/null",
                          .metrics = ALL_METRICS,
                          .bucket_count = choice & 1 ? 20 : 0,
                          .filter.user_code = choice & 2,
                          .filter.from_ns = choice & 4 ? 100 : 0,
                          .filter.to_ns = choice & 8 ? 5000 : 0};
    overview_prepare(&query);
    query.detail = choice / 16 % 3;
    AUTO_FREE char *error = NULL;
    struct profile *profile = profile_load(&query, &error);
    assert(!profile == !!error);
    if (profile) {
        print_profile(profile, choice);
        profile_destroy(profile);
    }
    close(fd);
}
