/* Decodes the chunks of all writers into one sequence, a batch at a time. Private to the reader. */
#ifndef PROFINJ_DUMP_MERGE_H
#define PROFINJ_DUMP_MERGE_H

#include "analyzer/dump/replay.h"

struct batch {
    struct record *records;
    size_t count; /* 0 after the last record */
    size_t capacity;
    struct heap_record *heap_records; /* the storage for RECORD_HEAP runs */
    size_t heap_capacity;

    /* Progress through the dump at the end of this batch, skipped records included. */
    uint64_t last_timestamp;
    size_t bytes_done;
};

struct merge;

struct merge *merge_create(struct dump *dump, uint64_t kinds, enum replay_order order);
void merge_destroy(struct merge *merge);

/* Replaces the batch's records with the next ones. */
void merge_fill(struct merge *merge, struct batch *batch);

#endif
