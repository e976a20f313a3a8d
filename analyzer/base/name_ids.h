/* Numbers names from 1, so that they can be compared and used as keys of an id_map. */
#ifndef PROFINJ_BASE_NAME_IDS_H
#define PROFINJ_BASE_NAME_IDS_H

#include <stdint.h>

/* Starts as all zero. */
struct name_ids {
    struct name_entry *table;
};

/* A new name is copied, and gets the next number. */
uint32_t name_id(struct name_ids *ids, const char *name);

void name_ids_deinit(struct name_ids *ids);

#endif
