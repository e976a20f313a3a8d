/* The kernel's resource totals for the process, written at intervals and at the end. */
#ifndef PROFINJ_SOURCES_STATUS_STATUS_H
#define PROFINJ_SOURCES_STATUS_STATUS_H

#include <stdbool.h>
#include <stdint.h>

/* In bytes; 0 where unknown. */
struct resident_size {
    uint64_t peak; /* only with `is_last` */
    uint64_t all;
    uint64_t files; /* file-backed and shared memory */
};

/* Reads the RSS. Call on a work stack. Unless `is_last`, it keeps a descriptor open. */
struct resident_size status_read_resident(bool is_last);

#endif
