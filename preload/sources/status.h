/* The process's totals by the kernel, written at intervals and at the end. */
#ifndef PROFINJ_SOURCES_STATUS_H
#define PROFINJ_SOURCES_STATUS_H

#include <stdint.h>

/* The resident bytes in the last DUMP_STATUS record, or 0. May be called anywhere. */
uint64_t status_resident_bytes(void);

#endif
