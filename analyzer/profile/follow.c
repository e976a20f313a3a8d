#include "analyzer/profile/follow.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "preload/common/compiler.h"

#define SECOND_NS UINT64_C(1000000000)
#define LONGEST_SILENCE_NS (600 * SECOND_NS)
/* A process that starts this long after a window has no part in it, and the window is settled. */
#define LATER_NS (4 * SECOND_NS)

enum {
    /* Symbols only grow, so they are begun afresh now and then. */
    LOADS_PER_SYMBOLS = 300
};

struct followed_dump {
    struct dump_checkpoint *checkpoint; /* or NULL */
    uint64_t ended_realtime_ns;         /* so that it is not read again; or 0 */
};

static void forget_dumps(struct follower *follower)
{
    for (size_t i = 0; i < follower->dump_count; i++)
        dump_checkpoint_destroy(follower->dumps[i].checkpoint);
    free(follower->dumps);
    id_map_deinit(&follower->dump_ids);
}

void follower_deinit(struct follower *follower)
{
    symbols_destroy(follower->symbols);
    warnings_deinit(&follower->warnings);
    forget_dumps(follower);
}

static struct followed_dump *find_dump(const struct follower *follower, uint64_t start_ns,
                                       uint32_t pid)
{
    uint32_t id = id_map_find(&follower->dump_ids, start_ns, pid);
    return id ? &follower->dumps[id - 1] : NULL;
}

uint64_t realtime_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

bool process_is_alive(const struct profile *profile, const struct profile_process *process)
{
    const struct dump_header *header = &process->dump->header;
    if (process->is_running || header->end != DUMP_END_NONE)
        return process->is_running;
    struct utsname system;
    AUTO_FREE char *path = xasprintf("/proc/%u", header->pid);
    if (uname(&system) == 0 && strcmp(system.nodename, header->host) == 0 &&
        access(path, F_OK) != 0)
        return false;
    return profile->start_realtime_ns + process->end_ns + LONGEST_SILENCE_NS > realtime_now_ns();
}

struct symbols *follower_symbols(struct follower *follower, const struct symbols_options *options)
{
    if (follower->loads++ % LOADS_PER_SYMBOLS == 0) {
        symbols_destroy(follower->symbols);
        follower->symbols = symbols_create(options, &follower->warnings);
    }
    return follower->symbols;
}

/* Carries over what is known of the dumps that are still there. */
static void follow_dumps(struct follower *follower, struct dump_files *files)
{
    struct followed_dump *dumps = xcalloc(files->count, sizeof(*dumps));
    struct id_map ids = {0};
    for (size_t i = 0; i < files->count; i++) {
        struct dump_file *file = &files->items[i];
        struct followed_dump *known = find_dump(follower, file->start_realtime_ns, file->pid);
        if (known) {
            dumps[i] = *known;
            known->checkpoint = NULL;
        }
        /* An exec may fail, and the dump go on. */
        if (file->has_ended && !file->ended_realtime_ns)
            file->ended_realtime_ns = dumps[i].ended_realtime_ns;
        if (file->ended_realtime_ns && file->ended_realtime_ns < follower->from_realtime_ns) {
            dump_checkpoint_destroy(dumps[i].checkpoint);
            dumps[i].checkpoint = NULL;
        }
        id_map_put(&ids, file->start_realtime_ns, file->pid, i + 1);
    }
    forget_dumps(follower);
    follower->dumps = dumps;
    follower->dump_count = files->count;
    follower->dump_ids = ids;
}

void follower_begin(struct follower *follower, struct profile *profile, struct dump_files *files)
{
    struct filter *filter = &profile->query.filter;
    /* A sample at the very edge belongs to the earlier window. */
    filter->from_ns = SATURATING_SUB(follower->from_realtime_ns, profile->start_realtime_ns) + 1;
    if (follower->to_realtime_ns)
        filter->to_ns =
            MAX(SATURATING_SUB(follower->to_realtime_ns, profile->start_realtime_ns), 1);
    follow_dumps(follower, files);
    for (struct dump_file *file = files->items; file < files->items + files->count; file++) {
        uint64_t newest_ns = MAX(file->newest_realtime_ns, file->ended_realtime_ns);
        newest_ns = MAX(newest_ns, file->start_realtime_ns);
        follower->newest_realtime_ns = MAX(follower->newest_realtime_ns, newest_ns);
    }
    while (follower->to_realtime_ns && files->count > 1 &&
           files->items[files->count - 1].start_realtime_ns > follower->to_realtime_ns + LATER_NS)
        free(files->items[--files->count].path);
}

struct dump_checkpoint *follower_checkpoint(const struct follower *follower,
                                            const struct profile *profile,
                                            const struct dump_file *file)
{
    const uint32_t need_mappings = METRIC_BIT(METRIC_FAULT_OWNERS) | METRIC_BIT(METRIC_CPU_OWNERS) |
                                   METRIC_BIT(METRIC_UNTOUCHED);
    if (profile->gathered & need_mappings)
        return NULL;
    struct followed_dump *dump = find_dump(follower, file->start_realtime_ns, file->pid);
    if (!dump->checkpoint)
        dump->checkpoint = dump_checkpoint_create();
    return dump->checkpoint;
}

void follower_end(struct follower *follower, struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct dump_header *header = &profile->processes[i].dump->header;
        uint64_t end_ns = profile->start_realtime_ns + profile->processes[i].end_ns;
        follower->newest_realtime_ns = MAX(follower->newest_realtime_ns, end_ns);
        struct followed_dump *dump = find_dump(follower, header->start_realtime_ns, header->pid);
        if (dump && header->version != DUMP_RING_VERSION)
            dump->ended_realtime_ns = header->end != DUMP_END_NONE ? end_ns + 1 : 0;
    }
    for (size_t i = 0; i < follower->warnings.count; i++)
        warnings_add(&profile->warnings, follower->warnings.items[i].code, "%s",
                     follower->warnings.items[i].text);
}
