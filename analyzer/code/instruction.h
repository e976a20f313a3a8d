/* Single instructions of a module. Addresses are module-relative, as in `struct location`. */
#ifndef PROFINJ_CODE_INSTRUCTION_H
#define PROFINJ_CODE_INSTRUCTION_H

#include "analyzer/symbols/symbols.h"

/* Missing or invalid bytes give an OP_STOP of length 1. The module must have an `arch`. */
void instruction_decode(struct symbols *symbols, const struct module *module, uint64_t address,
                        struct operation *operation);

/* The same, with every operation that the instruction takes. Returns their number. */
size_t instruction_decode_steps(struct symbols *symbols, const struct module *module,
                                uint64_t address, struct operation steps[ARCH_MAX_STEPS]);

/* Whether the instruction that ends at the location is a system call. */
bool instruction_follows_system_call(struct symbols *symbols, const struct location *location);

#endif
