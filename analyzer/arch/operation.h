/*
 * A machine instruction of any architecture, reduced to its effect on integers and addresses.
 * Floating-point instructions keep only their memory access.
 */
#ifndef PROFINJ_ANALYZER_ARCH_OPERATION_H
#define PROFINJ_ANALYZER_ARCH_OPERATION_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Whatever can hold a value has a number: first the general registers in DWARF order, then the
 * flags (arch_flags), arch_scratch, the function's stack slots, and the vector registers.
 */
enum storage_location {
    STORAGE_FIRST_VECTOR = 95, /* a vector stands for its first lane */
    STORAGE_NONE = 127,
    STORAGE_COUNT,
};

typedef __uint128_t storage_set;
#define STORAGE_BIT(storage) ((storage_set)1 << (storage))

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
    /* The rest transfer control. */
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
    uint8_t base;  /* a storage location, or STORAGE_NONE */
    uint8_t index;
    uint8_t scale;
    bool is_in_module; /* the displacement is an address of the module */
    bool is_page;      /* of such an address, to which a later operation adds the rest */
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
    bool is_landing_pad;    /* only marks a valid target of indirect branches, as endbr64 does */
    bool is_vector;         /* moves or computes integers in vector registers */
    bool is_expanded;       /* a call whose callee's operations follow it, each of length 0 */
    bool is_narrow;         /* works on 32 bits */
    bool sets_flags;        /* to its result */
    bool has_hidden_access; /* to memory, which `memory` cannot describe, as with SVE */
    bool is_slow;           /* has a long latency without any cache miss, as a division does */

    /* Filled in by cfg_create(). */
    uint32_t block;
    uint32_t access; /* the term for the accessed address; 0 if there is none */
    uint32_t first_assignment;
};

#endif
