/*
 * Streams a dump's records, definitions included, with its writers merged by time. At a tie a free
 * comes first. Memory use is constant, because the file's pages are released once they are read.
 */
#ifndef PROFINJ_DUMP_REPLAY_H
#define PROFINJ_DUMP_REPLAY_H

#include "analyzer/dump/dump.h"

struct replay;

enum replay_order {
    REPLAY_BY_TIME,
    REPLAY_BY_WRITER, /* one after the other, which is faster where there are many */
};

/* `kinds` is a set of KIND_BIT. dump.damage is final only when the replay has ended. */
struct replay *replay_create(struct dump *dump, uint64_t kinds, enum replay_order order);
void replay_destroy(struct replay *replay);

/* The next records, valid until the next call. Returns their number, or 0 at the end. */
size_t replay_next(struct replay *replay, const struct record **records);

/* Progress after replay_next: the time of the latest record of any kind, and the bytes read. */
uint64_t replay_time_ns(const struct replay *replay);
size_t replay_bytes_done(const struct replay *replay);

/* The time of a dump's last record, found without a replay. */
uint64_t dump_last_time_ns(struct dump *dump);

#endif
