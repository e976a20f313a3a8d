/* Loads window after window of a run that is being recorded. Set query.follower to use it. */
#ifndef PROFINJ_PROFILE_FOLLOW_H
#define PROFINJ_PROFILE_FOLLOW_H

#include "analyzer/dump/paths.h"
#include "analyzer/profile/profile.h"

/* Starts as all zero. Destroy each of its profiles before the next is loaded. */
struct follower {
    /* The window to load, in ns since 1970. A `to` of 0 is the end. */
    uint64_t from_realtime_ns;
    uint64_t to_realtime_ns;

    uint64_t newest_realtime_ns; /* the run is known to have lasted until then */
    struct symbols *symbols;     /* shared by its profiles */
    struct warnings warnings;    /* of the symbols */
    unsigned loads;
    struct followed_dump *dumps; /* those of the last load */
    size_t dump_count;
    struct id_map dump_ids; /* by start time */
};

void follower_deinit(struct follower *follower);

uint64_t realtime_now_ns(void);

/* Whether it runs. One that cannot be inspected counts if it has recorded something lately. */
bool process_is_alive(const struct profile *profile, const struct profile_process *process);

/* For the loader, in this order. */
struct symbols *follower_symbols(struct follower *follower, const struct symbols_options *options);
void follower_begin(struct follower *follower, struct profile *profile, struct dump_files *files);
/* NULL if all of the dump must be read. */
struct dump_checkpoint *follower_checkpoint(const struct follower *follower,
                                            const struct profile *profile,
                                            const struct dump_file *file);
void follower_end(struct follower *follower, struct profile *profile);

#endif
