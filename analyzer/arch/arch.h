/*
 * All that the analyzer knows of an architecture. A dump's header chooses one, so every build has
 * them all, and nothing here may depend on the headers of the computer that builds it.
 *
 * To add one, define a `struct arch` in a folder of its own, list it in arch.c, and raise
 * ARCH_MAX_REGISTERS if need be. The analyzer assumes little-endian 64-bit ELF files.
 */
#ifndef PROFINJ_ANALYZER_ARCH_ARCH_H
#define PROFINJ_ANALYZER_ARCH_ARCH_H

#include "analyzer/arch/operation.h"
#include "analyzer/base/cursor.h"

enum {
    ARCH_MAX_REGISTERS = 32,
    ARCH_MAX_STEPS = 3,
};

/* One entry of a procedure linkage table. */
struct plt_stub {
    uint64_t start;
    uint64_t end;
    uint64_t slot;       /* the address of the GOT slot that it jumps through, or 0 */
    uint64_t relocation; /* without a slot: the index of its relocation in .rela.plt */
};

struct arch {
    const char *name;         /* as `uname -m` prints it */
    const char *display_name; /* for messages: "x86-64" */
    const char *family_name;  /* with its 32-bit form: "x86" */
    uint16_t elf_machine;
    unsigned address_bits; /* of user space */

    /* The general registers, by their DWARF numbers. DUMP_REGISTERS has them all. */
    uint8_t register_count;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t arguments[2]; /* the first two of a call */

    size_t max_instruction_size;
    size_t direct_call_size;
    const char *system_call_instruction; /* its bytes */
    size_t system_call_instruction_size;
    /* NULL for an unknown number. */
    const char *(*system_call_name)(uint64_t number);

    /* These two take the instruction at the start of `code`, and fail if it is invalid. */
    bool (*decode)(struct cursor code, uint64_t address, struct operation *operation);
    char *(*disassemble)(struct cursor code, uint64_t address); /* the caller frees it */
    /*
     * NULL if one operation can express any instruction. Else all its operations, of which `decode`
     * gives the chief one. Those after the first have the next address and a length of 0.
     */
    size_t (*decode_steps)(struct cursor code, uint64_t address,
                           struct operation steps[ARCH_MAX_STEPS]);

    uint32_t irelative; /* the relocation type R_*_IRELATIVE */
    /* Finds the stub that holds `address` in a PLT section, whose sh_entsize is `entry_size`. */
    bool (*find_plt_stub)(struct cursor section, uint64_t section_address, uint64_t entry_size,
                          uint64_t address, struct plt_stub *stub);
};

/* NULL for an e_machine that is not supported. */
const struct arch *arch_for_elf_machine(uint32_t elf_machine);

/* The one that this program runs on, and so the only one that it can record. */
const struct arch *arch_native(void);

/* The storage location of the flags. It stands for the difference that was last compared. */
static inline uint8_t arch_flags(const struct arch *arch)
{
    return arch->register_count;
}

/* The storage location in which the steps of one instruction keep an intermediate result. */
static inline uint8_t arch_scratch(const struct arch *arch)
{
    return arch_flags(arch) + 1;
}

static inline bool arch_is_pointer_like(const struct arch *arch, int64_t value)
{
    return value >= 1 << 22 && value < INT64_C(1) << arch->address_bits;
}

#endif
