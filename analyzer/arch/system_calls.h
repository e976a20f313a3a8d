/* The system calls from 424 on have the same numbers on every architecture. */
#ifndef PROFINJ_ANALYZER_ARCH_SYSTEM_CALLS_H
#define PROFINJ_ANALYZER_ARCH_SYSTEM_CALLS_H

#include <stdint.h>

/* NULL for any other number. */
const char *common_system_call_name(uint64_t number);

#endif
