#include "analyzer/profile/follow.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "preload/common/compiler.h"

#define SECOND_NS UINT64_C(1000000000)
#define LONGEST_SILENCE_NS (600 * SECOND_NS)

enum {
    /* Symbols only grow, so they are begun afresh now and then. */
    LOADS_PER_SYMBOLS = 300
};

void follower_deinit(struct follower *follower)
{
    symbols_destroy(follower->symbols);
    warnings_deinit(&follower->warnings);
    id_map_deinit(&follower->ends);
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
        id_map_deinit(&follower->ends);
        follower->symbols = symbols_create(options, &follower->warnings);
    }
    return follower->symbols;
}

void follower_begin(struct follower *follower, struct profile *profile, struct dump_files *files)
{
    struct filter *filter = &profile->query.filter;
    /* A sample at the very edge belongs to the earlier window. */
    filter->from_ns = SATURATING_SUB(follower->from_realtime_ns, profile->start_realtime_ns) + 1;
    if (follower->to_realtime_ns)
        filter->to_ns =
            MAX(SATURATING_SUB(follower->to_realtime_ns, profile->start_realtime_ns), 1);
    for (struct dump_file *file = files->items; file < files->items + files->count; file++) {
        uint64_t newest_ns = MAX(file->newest_realtime_ns, file->ended_realtime_ns);
        follower->newest_realtime_ns = MAX(follower->newest_realtime_ns, newest_ns);
        if (!file->ended_realtime_ns)
            file->ended_realtime_ns =
                id_map_find(&follower->ends, file->start_realtime_ns, 0) * SECOND_NS;
    }
}

void follower_end(struct follower *follower, struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct dump_header *header = &profile->processes[i].dump->header;
        uint64_t end_ns = profile->start_realtime_ns + profile->processes[i].end_ns;
        follower->newest_realtime_ns = MAX(follower->newest_realtime_ns, end_ns);
        if (header->version != DUMP_RING_VERSION && header->end == DUMP_END_EXIT)
            id_map_put(&follower->ends, header->start_realtime_ns, 0, end_ns / SECOND_NS + 1);
    }
    for (size_t i = 0; i < follower->warnings.count; i++)
        warnings_add(&profile->warnings, follower->warnings.items[i].code, "%s",
                     follower->warnings.items[i].text);
}
