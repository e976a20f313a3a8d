/* The process's totals by the kernel, written at intervals and at the end. */
#ifndef PROFINJ_SOURCES_STATUS_STATUS_H
#define PROFINJ_SOURCES_STATUS_STATUS_H

#include <stdbool.h>
#include <stdint.h>

/* In bytes; 0 where unknown. */
struct resident_size {
    uint64_t peak; /* known only to the last reading */
    uint64_t all;
    uint64_t files; /* and shared memory */
};

/* Asks the kernel, on a work stack. Unless `is_last`, it keeps a descriptor for the next time. */
struct resident_size status_read_resident(bool is_last);

#endif
