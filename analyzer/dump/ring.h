/*
 * Reads a window of a dump of version 2 (PROFINJ_KEEP), or of a plain one that has a checkpoint.
 * Private to the reader.
 *
 * The library may overwrite any chunk at any moment, so what a window needs is copied out and
 * turned into the chunks of version 1. The *cut* is the timestamp from which all events are there.
 * Kept records from before it are *restated*: put, at their own times, into one more chunk.
 */
#ifndef PROFINJ_DUMP_RING_H
#define PROFINJ_DUMP_RING_H

#include "analyzer/dump/dump.h"

struct byte_list {
    uint8_t *items;
    size_t count;
    size_t capacity;
};

/* Appends zeros, and returns where they are. */
uint8_t *byte_list_extend(struct byte_list *list, size_t count);

/* A kept record, or one that stands for history. */
struct restated {
    uint64_t timestamp;
    uint64_t thread;
    uint64_t region;
    unsigned kind; /* DUMP_ALLOC and DUMP_FREE too */
    size_t offset; /* of its fields in ring_copy.fields */
    size_t length;
    struct kept_block_record block; /* in place of those, for the heap's kinds */
};

struct ring_copy {
    struct dump *dump;
    uint64_t cut;
    struct byte_list bytes; /* of dump.chunks */
    size_t chunk_capacity;
    struct byte_list fields;
    struct restated *records;
    size_t record_count;
    size_t record_capacity;
    size_t frame_capacity; /* of dump.frames */
};

/* ring.c. `fd` is the file, or -1 for dump.bytes. Replaces dump.bytes, and fills dump.chunks. */
void dump_copy_window(struct dump *dump, int fd, struct dump_window window);

/* restate.c */

/* Adds a record from the bytes of its cells, or of a DUMP_RETIRED. */
void restated_add(struct ring_copy *copy, struct cursor bytes);
void restated_add_fields(struct ring_copy *copy, enum dump_kind kind, uint64_t timestamp,
                         const uint64_t *numbers, size_t count);
/* Decodes one whose kind is a definition's. */
bool restated_decode(const struct ring_copy *copy, const struct restated *restated,
                     struct record *record);
/* Collects what was retired into the chunks, and drops what lies before the cut. */
void restate_chunks(struct ring_copy *copy, uint64_t last_timestamp);

/* history.c. The records are in time order, and it adds others that are not. */
void history_restate(struct ring_copy *copy);

#endif
