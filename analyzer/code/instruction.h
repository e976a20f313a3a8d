/* A module's machine code, decoded by Zydis. Addresses are those of a `struct location`. */
#ifndef PROFINJ_CODE_INSTRUCTION_H
#define PROFINJ_CODE_INSTRUCTION_H

#include <Zydis/Zydis.h>

#include "analyzer/symbols/symbols.h"

struct instruction {
    uint64_t address;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Returns false where the module's bytes are not at hand, or are no instruction. */
bool instruction_decode(struct symbols *symbols, const struct module *module, uint64_t address,
                        struct instruction *instruction);

/* Where a direct jump or call leads, or what an operand relative to rip names. */
bool instruction_target(const struct instruction *instruction, uint64_t *target);

/* Whether the instruction after it in memory can be the next to run. After a call it is not. */
bool instruction_falls_through(const struct instruction *instruction);

/* In Intel's syntax. Free it. */
char *instruction_text(const struct instruction *instruction);

#endif
