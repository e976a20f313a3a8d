/* Where the instructions of one compiled function begin: code cannot be decoded backwards. */
#ifndef PROFINJ_CODE_FUNCTION_CODE_H
#define PROFINJ_CODE_FUNCTION_CODE_H

#include "analyzer/code/instruction.h"

struct function_code {
    const struct module *module;
    struct address_range *instructions; /* by address; a byte that does not decode is one too */
    size_t count;                       /* 0 where the code or its bounds are unknown */
    size_t capacity;
};

/* Decodes the function that holds `address`, with what is inlined into it and its cold part. */
void function_code_init(struct function_code *code, struct symbols *symbols,
                        const struct module *module, uint64_t address);
void function_code_deinit(struct function_code *code);

/* The index of the instruction that holds `address`, or SIZE_MAX. */
size_t function_code_find(const struct function_code *code, uint64_t address);

/*
 * The index of the instruction that falls through to this one, or SIZE_MAX. A timer interrupts
 * after a slow instruction, so this is usually the one that a sample waited for.
 */
size_t function_code_previous(const struct function_code *code, struct symbols *symbols,
                              size_t index);

#endif
