/* What a runtime wrote of the code that it generated in one process. */
#ifndef PROFINJ_SYMBOLS_JIT_TABLE_H
#define PROFINJ_SYMBOLS_JIT_TABLE_H

#include <stdlib.h>

#include "analyzer/base/cursor.h"

struct jit_line {
    uint64_t offset; /* in its code */
    const char *file;
    uint32_t line;
    uint32_t column; /* by V8; others put a discriminator there */
};

struct jit_version {
    char *label;
    uint64_t address;
    uint64_t size;
    uint32_t tid;
    bool is_moved;
    bool has_time;
    uint64_t time_ns; /* of CLOCK_MONOTONIC */
    size_t first_line;
    size_t line_count;
};

/* Starts as all zero. File names point into the jitdump, which must outlive it. */
struct jit_table {
    struct jit_version *versions;
    size_t count;
    size_t capacity;
    struct jit_line *lines;
    size_t line_count;
    size_t line_capacity;
};

static inline void jit_table_deinit(struct jit_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->versions[i].label);
    free(table->versions);
    free(table->lines);
}

/* Both add all that they can read, and return the offset of the first damage, or SIZE_MAX. */
size_t perf_map_read(struct cursor text, struct jit_table *table);
size_t jitdump_read(struct cursor dump, struct jit_table *table);

#endif
