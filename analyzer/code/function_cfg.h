/*
 * The control flow graph of a compiled function, with its loops. Each integer that it computes is a
 * *term*: a node in static single assignment form. So a term that a register holds at a sample has
 * that value throughout the same iteration.
 *
 * Index 0 of `loops` and `terms` stands for none.
 */
#ifndef PROFINJ_CODE_FUNCTION_CFG_H
#define PROFINJ_CODE_FUNCTION_CFG_H

#include "analyzer/code/instruction.h"

#define NO_INDEX UINT32_MAX

enum term_kind {
    TERM_UNKNOWN,
    TERM_CONSTANT,
    TERM_IN_MODULE, /* `constant` plus the load bias */
    TERM_ENTRY,     /* the value of register `constant` on entry to the function */
    TERM_COPY,      /* of `a`, to or from 32 bits */
    TERM_KEPT, /* `a` in a caller-saved register after a call; used only if the callee keeps it */
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_MULTIPLY,
    TERM_MASK,
    TERM_OTHER,    /* some function of `a` and `b` */
    TERM_LOAD,     /* of `constant` bytes from the address `a` */
    TERM_CALL,     /* the result of a call whose first argument is `a` */
    TERM_PHI,      /* one of its `b` inputs, which start at cfg.inputs[a] */
    TERM_LOOP_PHI, /* the same at a loop header, with an input for each predecessor */
};

struct term {
    int64_t constant;
    enum term_kind kind;
    uint32_t a;
    uint32_t b;
    uint32_t block;
    bool is_narrow; /* a 32-bit number, taken as signed */
};

struct basic_block {
    uint32_t first; /* in cfg.operations */
    uint32_t count;
    uint32_t successors[2]; /* or NO_INDEX */
    uint32_t first_predecessor;
    uint32_t predecessor_count;
    uint32_t rank;      /* in cfg.order */
    uint32_t loop;      /* the innermost one */
    uint32_t condition; /* the term that its last branch tests */
    bool is_entry;
    bool is_header; /* of its loop */
};

struct loop {
    storage_set changed; /* written in its body */
    uint32_t header;
    uint32_t latch; /* the source of the last back edge */
    uint32_t parent;
};

struct stack_slot {
    uint8_t base;
    int64_t displacement;
    uint16_t size;
};

struct assignment {
    uint32_t storage;
    uint32_t term;
};

struct function_cfg {
    const struct module *module;
    const struct arch *arch;
    struct operation *operations; /* by address */
    size_t operation_count;
    struct stack_slot slots[STORAGE_COUNT]; /* by storage location */
    size_t first_slot;
    size_t slot_end;
    size_t storage_count; /* of the locations that are tracked */

    struct basic_block *blocks;
    size_t block_count;
    uint32_t *predecessors;
    uint32_t *order; /* the blocks in reverse postorder */
    struct loop *loops;
    size_t loop_count;

    struct term *terms;
    size_t term_count;
    uint32_t *inputs;
    struct assignment *assignments;
    uint32_t *entry_terms;                  /* `storage_count` for each block */
    uint32_t arguments[ARCH_MAX_REGISTERS]; /* the TERM_ENTRY of each register */
};

/* From the ranges of a function. NULL if they are empty or enormous. */
struct function_cfg *cfg_create(struct symbols *symbols, const struct module *module,
                                const struct address_range *ranges, size_t count);
void cfg_destroy(struct function_cfg *cfg);

/* The operation that holds an address, or NO_INDEX. */
uint32_t cfg_find(const struct function_cfg *cfg, uint64_t address);

/* The term in each storage location just before an operation runs. */
void cfg_terms_before(const struct function_cfg *cfg, uint32_t operation,
                      uint32_t terms[STORAGE_COUNT]);

bool cfg_loop_contains(const struct function_cfg *cfg, uint32_t loop, uint32_t block);

static inline uint32_t cfg_loop_of(const struct function_cfg *cfg, uint32_t operation)
{
    return cfg->blocks[cfg->operations[operation].block].loop;
}

static inline uint32_t block_last(const struct basic_block *block)
{
    return block->first + block->count - 1;
}

/* The steps of cfg_create(). */
void cfg_find_blocks(struct function_cfg *cfg);
void cfg_find_loops(struct function_cfg *cfg);
void cfg_find_terms(struct function_cfg *cfg);

#endif
