/* Numbers things 0, 1, 2... in the order in which they are met, as the tables of a format need. */
#ifndef PROFINJ_VIEWS_EXPORT_NUMBERING_H
#define PROFINJ_VIEWS_EXPORT_NUMBERING_H

#include "analyzer/base/id_map.h"
#include "analyzer/base/name_ids.h"
#include "analyzer/symbols/symbols.h"

/* Starts as all zero. It does not own its items. */
struct numbering {
    const void **items;
    size_t count;
    size_t capacity;
    struct id_map numbers;
};

/* The number of a pointer, which may be NULL. */
uint32_t numbering_of(struct numbering *numbering, const void *item);

bool numbering_has(const struct numbering *numbering, const void *item);

/* The number of a key. The item that it first came with is kept. */
uint32_t numbering_of_key(struct numbering *numbering, uint64_t wide, uint32_t narrow,
                          const void *item);

void numbering_deinit(struct numbering *numbering);

/* Numbers pairs of a function and a source line. Starts as all zero. */
struct line_numbering {
    struct numbering frames; /* for each number, one frame on that line */
    struct numbering files;
};

uint32_t line_numbering_of(struct line_numbering *sites, const struct frame *frame);
void line_numbering_deinit(struct line_numbering *sites);

/* Texts, numbered by their contents. Starts as all zero. */
struct string_table {
    char **escaped; /* each text, after text_escaped() */
    size_t count;
    size_t capacity;
    struct name_ids ids;
};

uint32_t string_table_number(struct string_table *table, const char *text);
void string_table_deinit(struct string_table *table);

#endif
