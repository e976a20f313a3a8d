/* The parts of arch_aarch64. */
#ifndef PROFINJ_ANALYZER_ARCH_AARCH64_AARCH64_H
#define PROFINJ_ANALYZER_ARCH_AARCH64_AARCH64_H

#include "analyzer/arch/arch.h"
#include "preload/common/aarch64.h"

enum {
    AARCH64_REGISTER_COUNT = 32 /* x0 to x30, and sp */
};

size_t aarch64_decode_steps(struct cursor code, uint64_t address,
                            struct operation steps[ARCH_MAX_STEPS]);
char *aarch64_disassemble(struct cursor code, uint64_t address);
const char *aarch64_system_call_name(uint64_t number);

#endif
