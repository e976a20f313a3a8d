/*
 * This process image's dump, as a sparse file that is mapped piece by piece and needs no
 * descriptor. All but dump_file_create() may be called anywhere, while the process records.
 */
#ifndef PROFINJ_DUMP_FILE_H
#define PROFINJ_DUMP_FILE_H

#include <limits.h>
#include <stdbool.h>

#include "preload/common/compiler.h"
#include "preload/common/format.h"

extern HIDDEN struct dump_header *dump_header;

/* A mapped chunk, and where it lies in the file. */
struct chunk_mapping {
    struct dump_chunk *chunk;
    uint64_t offset;
    uint32_t size;
};

/* Creates the dump in the run's directory. Returns false, having said why, if it cannot. */
bool dump_file_create(void);

void dump_file_name(char name[NAME_MAX], const char *host, uint32_t pid, uint32_t image);

/* Call it before taking a chunk that adds to those which threads hold. See ring_count_writer(). */
void dump_file_count_writer(void);

/* Keeps the file open from now on, for dump_file_close(). Signals are blocked. */
void dump_file_hold_open(void);

/*
 * Replaces a mapping, which may be empty, with a new chunk of zeros: of `size` bytes, or at least
 * `least`. Under PROFINJ_KEEP it may be larger, and a failure does not stop the recording.
 * Signals are blocked.
 */
bool dump_file_next_chunk(struct chunk_mapping *mapping, uint32_t least, uint32_t size);

/*
 * The same under PROFINJ_KEEP, for a chunk that many threads may want at once and one suffices for.
 * `*shared` starts as 0. They all map the same chunk, and the first to finish gets it: the others
 * return true with `mapping` unchanged. The chunk's last byte must stay 0, and it is never reused.
 */
bool dump_file_shared_chunk(_Atomic uint64_t *shared, struct chunk_mapping *mapping, uint32_t least,
                            uint32_t size);

/*
 * Truncates the file to its used size, and returns whether that worked. No chunk may follow. `last`
 * may be NULL; if it ends the file it is truncated too, and must not be written again.
 */
bool dump_file_close(struct chunk_mapping *last);

/* Undoes dump_file_close(NULL), after an exec that failed. */
void dump_file_reopen(bool was_truncated);

static inline void dump_count_loss(enum dump_loss loss)
{
    atomic_fetch_add(&dump_header->losses[loss], 1);
}

/* Call it before writing what a reader of version 1 would take for fewer allocations. */
static inline void dump_mark_thinned(void)
{
    if (dump_header->version == DUMP_VERSION)
        dump_header->version = DUMP_THINNED_VERSION;
}

#endif
