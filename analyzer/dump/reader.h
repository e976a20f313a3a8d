/* The steps of opening a dump. Private to the reader. */
#ifndef PROFINJ_DUMP_READER_H
#define PROFINJ_DUMP_READER_H

#include "analyzer/dump/dump.h"

/* Fills dump.chunks. `fd` is the dump's file, or -1 for bytes in memory. */
void dump_find_chunks(struct dump *dump, int fd);

bool dump_chunk_is_valid(const struct dump_chunk *chunk);

/* Call before reading a chunk. It releases mapped pages now and then, to keep RSS low. */
void dump_will_read(struct dump *dump, const struct dump_chunk_data *chunk);

/* Fills the modules, threads, texts, nodes and other definitions. */
void dump_read_definitions(struct dump *dump);

/* The node for an id in the record at `position`. Marks the dump damaged if it is undefined. */
enum dump_stack dump_resolve_stack(struct dump *dump, uint64_t id, const uint8_t *position);

/* Completes a record whose kind and context are set. If it is malformed, marks that and fails. */
bool dump_decode_event(struct dump *dump, struct cursor fields, struct record *record);

/* Sets the record's kind and fields. If it is malformed, fails with the unread fields at 0. */
bool dump_decode_definition(const struct dump_definition *definition, struct record *record);

/* The id of the stack that a record other than a heap record refers to, or 0. */
uint64_t dump_named_stack(enum dump_kind kind, struct cursor fields);

struct definition_list {
    struct dump_definition *items;
    size_t count;
    size_t capacity;
    uint8_t *copies; /* of the fields, where they do not stay in the file */
    size_t copied;
    size_t copy_capacity;
};

/* From the records of the three module kinds, in time order. */
void dump_build_modules(struct dump *dump, const struct definition_list *records);

/* From the DUMP_STACK records, in any order, and dump.frames. */
void dump_build_stacks(struct dump *dump, const struct definition_list *records);

#endif
