/* The rows of an annotated function: its hot lines or instructions, with those around them. */
#ifndef PROFINJ_VIEWS_ANNOTATE_LISTING_H
#define PROFINJ_VIEWS_ANNOTATE_LISTING_H

#include "analyzer/profile/rows.h"
#include "analyzer/views/annotate/costs.h"
#include "analyzer/views/annotate/source_file.h"

struct listing_row {
    const char *file;        /* NULL if unknown */
    uint32_t line;           /* 0 if unknown */
    const struct cost *cost; /* NULL if it has none */
    bool follows_gap;        /* something before it is left out */

    /* Of an instruction. */
    const struct module *module;
    uint64_t address;
    char *instruction;
    const struct function *target; /* another function that it calls or jumps to */
    double waited;                 /* sampled at the next instruction, so probably spent on this */
};

/* Set the first four members, and leave the rest zero. */
struct listing {
    struct profile *profile; /* gets warnings */
    const struct function_choice *choice;
    struct rows_options trim; /* says what is hot */
    uint64_t context;         /* the cold rows to show on each side of a hot one */

    struct costs costs;
    bool has_instructions;
    struct listing_row *rows;
    size_t count;
    size_t capacity;
    struct source_file *sources;
    size_t source_count;
    size_t source_capacity;
};

void listing_init(struct listing *listing);
void listing_deinit(struct listing *listing);

void listing_add_lines(struct listing *listing);
void listing_add_instructions(struct listing *listing);

/*
 * Reads the file on first use, and warns if it is missing or newer than the binary. The result is
 * valid until the next call.
 */
const struct source_file *listing_source(struct listing *listing, const char *file);

/* The lines or addresses that pass `trim` in any metric. Returns their number; free `*hot`. */
size_t listing_hot_places(const struct listing *listing, const struct place_costs *places,
                          const struct place_cost ***hot);

#endif
