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

/* Lines of functions. Starts as all zero. */
struct sites {
    struct numbering frames; /* for each site, one of the frames that are on it */
    struct numbering files;
};

uint32_t sites_number(struct sites *sites, const struct frame *frame);
void sites_deinit(struct sites *sites);

/* Texts, numbered by their contents. Starts as all zero. */
struct string_table {
    char **escaped; /* each text, made inert */
    size_t count;
    size_t capacity;
    struct name_ids ids;
};

uint32_t string_table_number(struct string_table *table, const char *text);
void string_table_deinit(struct string_table *table);

#endif
