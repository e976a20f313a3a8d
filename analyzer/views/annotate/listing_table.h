/* A listing as a table. */
#ifndef PROFINJ_VIEWS_ANNOTATE_LISTING_TABLE_H
#define PROFINJ_VIEWS_ANNOTATE_LISTING_TABLE_H

#include "analyzer/views/annotate/listing.h"
#include "analyzer/views/render/table.h"

/* For people: gaps are marked, and instructions stand under their source lines. */
void listing_fill_text(struct listing *listing, struct table *table);

/* For JSON and CSV: one row for each line or instruction, and nothing else. */
void listing_fill_data(struct listing *listing, struct table *table);

#endif
