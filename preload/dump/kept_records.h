/*
 * Under PROFINJ_KEEP, a record that stays in force is kept in a table of the dump: a thread's
 * start, a module, a live block. When its force ends it is retired: it moves to the ring, and
 * expires there after the events that depended on it. May be used anywhere, while the process
 * records.
 */
#ifndef PROFINJ_DUMP_KEPT_RECORDS_H
#define PROFINJ_DUMP_KEPT_RECORDS_H

#include "preload/dump/writer.h"
#include "preload/sys/key_table.h"
#include "preload/sys/memory.h"

struct kept_record {
    _Alignas(8) uint32_t cell; /* 0 for no record */
    uint32_t stack;            /* that it holds, or 0 */
};

/* For a key_table of some type that has a kept_record. A forked child resets `used_levels`. */
#define KEPT_INDEX(type)                                                       \
    {                                                                          \
        .first_bits = 7, .growth_bits = 2, .max_levels = KEY_TABLE_MAX_LEVELS, \
        .value_size = sizeof(type), .map = memory_map_wipe_on_fork,            \
    }

/* The time and context of a record, as in a writer. */
struct record_origin {
    uint64_t timestamp;
    uint64_t context;
};

/* That of the writer's last record. */
static inline struct record_origin record_origin_of(const struct writer *writer)
{
    return (struct record_origin){writer->last_timestamp, writer->context};
}

/* At the start of a process image, also a forked one. False without memory. */
bool kept_records_start(void);

/*
 * Puts a record in the table, and holds `stack`, which may be 0. `fields` are as for writer_put().
 * If the table is full, it counts the loss and returns no record.
 */
struct kept_record kept_record_add(struct record_origin origin, enum dump_kind kind,
                                   const void *fields, uint32_t stack);

/* These two take a record out of the table, and accept no record. The second leaves no trace. */
void kept_record_retire(struct writer *writer, struct kept_record record);
void kept_record_drop(struct kept_record record);

/* Copies a record's bytes (see dump_record_cell) and returns their number, or 0 if too many. */
size_t kept_record_read(struct kept_record record, uint8_t *bytes, size_t size);

/* The most bytes that the table may have. */
uint64_t kept_records_capacity(void);

/* The bytes of the table that a record takes. */
uint64_t kept_record_size(struct kept_record record);

/* See cells_give_scratch(). */
void kept_records_give_scratch(void);

#endif
