/* The tables that describe one thread's stacks in a Firefox profile. Each is a set of columns. */
#ifndef PROFINJ_VIEWS_EXPORT_FIREFOX_TABLES_H
#define PROFINJ_VIEWS_EXPORT_FIREFOX_TABLES_H

#include "analyzer/profile/profile.h"
#include "analyzer/views/export/numbering.h"
#include "analyzer/views/render/json.h"

/* Starts as all zero but for the first two. */
struct firefox_tables {
    const struct profile *profile;
    struct numbering *libraries; /* modules, for all threads */
    struct numbering stacks;     /* nodes */
    struct numbering frames;     /* a node for each frame */
    struct numbering functions;
    struct numbering resources; /* modules */
    struct string_table strings;
};

void firefox_tables_deinit(struct firefox_tables *tables);

/* The row of the stack table for one of profile.nodes. */
uint32_t firefox_tables_stack(struct firefox_tables *tables, enum node_id stack);

/* Writes them as members of the thread's object. */
void firefox_tables_write(struct firefox_tables *tables, struct json *json);

#endif
