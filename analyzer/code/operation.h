/*
 * An instruction, reduced to what it does to whole numbers and addresses. Floating-point
 * instructions keep only their memory access.
 */
#ifndef PROFINJ_CODE_OPERATION_H
#define PROFINJ_CODE_OPERATION_H

#include "analyzer/symbols/symbols.h"

/* What can hold a value: the general registers in DWARF's order, the flags, stack slots, vectors.
 */
enum storage_location {
    STORAGE_RESULT = 0,
    STORAGE_SECOND_ARGUMENT = 4,
    STORAGE_FIRST_ARGUMENT = 5,
    STORAGE_FRAME = 6,
    STORAGE_STACK = 7,
    REGISTER_COUNT = 16,
    STORAGE_FLAGS = REGISTER_COUNT, /* stands for the difference that was last compared */
    STORAGE_FIRST_SLOT,
    STORAGE_FIRST_VECTOR = 95, /* stands for its first lane */
    STORAGE_NONE = 127,
    STORAGE_COUNT,
};

typedef __uint128_t storage_set;
#define STORAGE_BIT(storage) ((storage_set)1 << (storage))

enum {
    PRESERVED_REGISTERS = 0xf048, /* rbx, rbp, r12 to r15 */
};

enum opcode {
    OP_OTHER, /* some function of `a` and `b` */
    OP_NOTHING,
    OP_MOVE,
    OP_ADDRESS, /* that of the memory operand, which is not accessed */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_MASK,
    OP_SELECT, /* `a` or `b` */
    /* The rest leave the straight line. */
    OP_CALL,
    OP_SYSTEM_CALL,
    OP_BRANCH,
    OP_JUMP,
    OP_STOP, /* a return, a trap, or a jump to a computed address */
};

enum operand_kind {
    OPERAND_UNKNOWN,
    OPERAND_STORAGE,
    OPERAND_CONSTANT,
    OPERAND_MEMORY,
};

struct operand {
    enum operand_kind kind;
    uint8_t storage;
    int64_t constant;
};

struct memory_operand {
    int64_t displacement;
    uint16_t size; /* in bytes; 0 where nothing is accessed */
    uint8_t base;  /* a holder, or STORAGE_NONE */
    uint8_t index;
    uint8_t scale;
    bool is_in_module; /* the displacement is an address of the module */
    uint8_t lanes;     /* of a gather or a scatter, whose index is a vector; else 0 */
    bool is_written;
};

struct operation {
    storage_set clobbers; /* left unknown, except for `result` */
    uint64_t address;     /* module-relative */
    uint64_t target;      /* of a direct call, branch or jump; else 0 */
    enum opcode opcode;
    struct operand result;
    struct operand a;
    struct operand b;
    struct memory_operand memory;
    uint8_t length;
    bool returns;
    bool is_expanded; /* a call whose callee's operations follow it, each of length 0 */
    bool is_narrow;   /* works on 32 bits */
    bool sets_flags;  /* to its result */
    bool is_slow;     /* takes long by itself, as a division does */

    /* Filled in by the routine. */
    uint32_t block;
    uint32_t access; /* the term for the accessed address; 0 if there is none */
    uint32_t first_assignment;
};

/* Bytes that are no instruction give an OP_STOP of length 1. */
void operation_decode(struct symbols *symbols, const struct module *module, uint64_t address,
                      struct operation *operation);

#endif
