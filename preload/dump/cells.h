/*
 * A table of equal cells in the dump, for PROFINJ_KEEP. It grows by a chunk at a time, which it
 * keeps mapped. Lock-free: all but cells_start() may be called anywhere, while the process records.
 */
#ifndef PROFINJ_DUMP_CELLS_H
#define PROFINJ_DUMP_CELLS_H

#include "preload/dump/ring.h"

/* Initialize the first two fields. A cell's second word is the table's own while it is free. */
struct cell_table {
    uint32_t cell_size;
    enum dump_chunk_flag chunk_flag;

    uint32_t max_pages;
    _Atomic uint32_t page_count;
    _Atomic uint32_t used;       /* cells */
    _Atomic uint64_t free;       /* a count of changes << 32 | the first free cell */
    _Atomic uint64_t next_chunk; /* for dump_file_shared_chunk() */
    char *_Atomic *pages;
};

/* At the start of a process image, also a forked one. False without memory. */
bool cells_start(struct cell_table *table, uint64_t max_bytes);

/* The index of a free cell, or 0 if the table cannot grow. */
uint32_t cells_take(struct cell_table *table);

/* The cell's first word must be 0. */
void cells_give_back(struct cell_table *table, uint32_t index);

/* In a forked child that goes on inside the library: puts anonymous memory in the table's place. */
void cells_give_scratch(const struct cell_table *table);

static inline uint32_t cells_per_page(const struct cell_table *table)
{
    return (DUMP_PAGE - DUMP_CELL_OFFSET) / table->cell_size;
}

/* Pages are numbered from 1, so that no cell has index 0. All indexes are below this. */
static inline uint32_t cells_index_limit(uint32_t page_count)
{
    return (page_count + 1) << DUMP_CELL_PAGE_SHIFT;
}

static inline void *cells_at(const struct cell_table *table, uint32_t index)
{
    return table->pages[index >> DUMP_CELL_PAGE_SHIFT] + DUMP_CELL_OFFSET +
           (size_t)(index % (1 << DUMP_CELL_PAGE_SHIFT)) * table->cell_size;
}

#endif
