/*
 * What version 2 of the dump format adds, for PROFINJ_KEEP. docs/dump-format.md explains it.
 *
 * Chunks of records form a ring: the oldest is used again once the dump has its full size. What
 * must outlive the ring is in tables, whose cells the library updates in place.
 */
#ifndef PROFINJ_COMMON_RING_FORMAT_H
#define PROFINJ_COMMON_RING_FORMAT_H

#include "preload/common/format.h"

enum {
    DUMP_RING_VERSION = 2,
    DUMP_RING_HEADER_OFFSET = 2048,
    /* An event that is kept for fewer timestamp units than this (about 2 ms) gets no DUMP_RETIRED.
     */
    DUMP_SHORT_LIFE = 1 << 18,
    /* A cell's index is its page's number in the table, shifted by this, plus its place there. */
    DUMP_CELL_PAGE_SHIFT = 8,
};

struct dump_ring_header {
    _Atomic uint64_t horizon; /* records before this timestamp may have been overwritten */
    _Atomic uint64_t newest;  /* the timestamp at which the newest chunk was taken */
    _Atomic uint32_t turn;    /* of the newest chunk */
    uint32_t reserved;
    uint64_t ended_realtime_ns;   /* 0 if it is not known to have ended */
    uint64_t expired_realtime_ns; /* dumps of the run that ended by then may have been deleted */
};

/*
 * Each page of a table's chunk is an array of cells. The first DUMP_CELL_OFFSET bytes of a page are
 * left for the chunk's header, whose `writer` is the number of its first page. Every cell begins
 * with a word that is stored last and is 0 while the cell is free.
 */
#define DUMP_CELL_OFFSET sizeof(struct dump_chunk)

/* In a chunk with DUMP_CHUNK_FRAMES: a node of the tree of stacks. */
struct dump_frame_cell {
    _Atomic uint32_t id;
    uint32_t parent_id;
    uint64_t address;
    uint64_t timestamp;
};

/*
 * In a chunk with DUMP_CHUNK_KEPT: part of a kept record. Its bytes are the timestamp, thread,
 * region and kind, as numbers, and then the fields.
 */
struct dump_record_cell {
    _Atomic uint32_t length; /* of the whole record, in its first cell; else 0 */
    uint32_t next;           /* the index of the cell that continues it */
    uint8_t bytes[32];
};

DUMP_ASSERT_SIZE(struct dump_ring_header, 40);
DUMP_ASSERT_SIZE(struct dump_frame_cell, 24);
DUMP_ASSERT_SIZE(struct dump_record_cell, 40);
_Static_assert(sizeof(struct dump_header) <= DUMP_RING_HEADER_OFFSET, "the headers overlap");

#endif
