/*
 * The encodings of aarch64 instructions that both programs decode, each under its arch/ folder.
 * Every instruction is one little-endian word, which masks classify. May be used anywhere.
 */
#ifndef PROFINJ_COMMON_AARCH64_H
#define PROFINJ_COMMON_AARCH64_H

#include <stdbool.h>
#include <stdint.h>

enum {
    AARCH64_FP = 29,
    AARCH64_LR = 30,
    AARCH64_SP = 31, /* in most fields this number means the zero register instead */
    AARCH64_NONE = 32,
    AARCH64_INSTRUCTION_BYTES = 4,
};

#define AARCH64_NOP 0xd503201fU
#define AARCH64_BTI_C 0xd503245fU
#define AARCH64_SVC 0xd4000001U

static inline bool aarch64_matches(uint32_t word, uint32_t mask, uint32_t bits)
{
    return (word & mask) == bits;
}

static inline uint32_t aarch64_bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline int64_t aarch64_signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

/* A field in which 31 is the stack pointer. */
static inline uint8_t aarch64_register_or_sp(uint32_t word, unsigned lowest)
{
    return (uint8_t)aarch64_bits(word, lowest, 5);
}

/* A field in which 31 is the zero register, for which this gives AARCH64_NONE. */
static inline uint8_t aarch64_register(uint32_t word, unsigned lowest)
{
    uint8_t number = aarch64_register_or_sp(word, lowest);
    return number == AARCH64_SP ? AARCH64_NONE : number;
}

static inline uint32_t aarch64_register_bit(uint8_t number)
{
    return number == AARCH64_NONE ? 0 : 1U << number;
}

static inline bool aarch64_is_bti(uint32_t word)
{
    return aarch64_matches(word, 0xffffff3f, 0xd503241f);
}

static inline bool aarch64_is_adrp(uint32_t word)
{
    return aarch64_matches(word, 0x9f000000, 0x90000000);
}

/* The address that the adr or adrp at `address` computes. */
static inline uint64_t aarch64_adr_target(uint32_t word, uint64_t address)
{
    uint64_t distance = aarch64_signed_bits(word, 5, 19) * 4 + aarch64_bits(word, 29, 2);
    return aarch64_is_adrp(word) ? (address & ~UINT64_C(0xfff)) + (distance << 12)
                                 : address + distance;
}

/* The pointer that an adrp at `address` and a later ldr read together, as in the PLT; or 0. */
uint64_t aarch64_loaded_slot(uint32_t adrp, uint64_t address, uint32_t ldr);

enum aarch64_flow {
    AARCH64_FALLS_THROUGH,
    AARCH64_CALL,
    AARCH64_JUMP,
    AARCH64_BRANCH, /* conditional */
    AARCH64_RETURN,
    AARCH64_SYSTEM_CALL,
    AARCH64_TRAP,
};

struct aarch64_transfer {
    enum aarch64_flow flow;
    uint8_t through; /* the register that holds the target, or AARCH64_NONE */
    uint64_t target; /* 0 unless it is in the instruction */
};

struct aarch64_transfer aarch64_decode_transfer(uint32_t word, uint64_t address);

/* A load or a store at base + (index << shift) + offset. */
struct aarch64_access {
    int64_t offset;
    int32_t writeback;          /* is added to the base afterwards */
    uint8_t writeback_register; /* so is this one */
    uint8_t base;               /* AARCH64_NONE for the instruction's own address */
    uint8_t index, shift;
    uint8_t size;      /* in bytes, of each of the `count` values; 0 for a prefetch */
    uint8_t count;     /* 2 for a pair of general registers, else 1 */
    uint8_t values[2]; /* general registers, or AARCH64_NONE */
    bool is_load;
    bool is_plain; /* only copies between memory and general registers, or the zero register */
};

/* False for any other instruction, and for the accesses of SVE. */
bool aarch64_decode_access(uint32_t word, struct aarch64_access *access);

/* The general registers and sp, as bits, that an instruction writes. A call's are not included. */
uint32_t aarch64_written_registers(uint32_t word);

#endif
