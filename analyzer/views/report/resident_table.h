/* The table of what a process's resident size was made of at its peak. */
#ifndef PROFINJ_VIEWS_REPORT_RESIDENT_TABLE_H
#define PROFINJ_VIEWS_REPORT_RESIDENT_TABLE_H

#include "analyzer/analyses/memory/residency.h"
#include "analyzer/views/render/json.h"

void resident_table_print(const struct resident_peak *peak, FILE *out);

/* Writes an object, or null where no resident size is known. */
void resident_table_write_json(const struct resident_peak *peak, struct json *json,
                               const char *key);

#endif
