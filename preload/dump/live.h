/* Live records, which stay mapped and are updated in place. Safe in handlers and hooks. */
#ifndef PROFINJ_DUMP_LIVE_H
#define PROFINJ_DUMP_LIVE_H

#include <stdbool.h>
#include <stddef.h>

#include "preload/common/format.h"

/* For one caller at a time. All zeros is the initial state, to which a forked child resets it. */
struct live_space {
    struct dump_chunk *chunk;
    uint32_t size;
    bool is_counted; /* its next chunk, which it has not got yet */
};

/* Adds a record of less than 16 KB, and returns its struct, zeroed. NULL if the dump is full. */
void *live_add(struct live_space *space, enum dump_kind kind, size_t size);

#endif
