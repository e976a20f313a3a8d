/*
 * A rule says how to get from a frame at one code address to its caller, like a row of a DWARF
 * unwind table. The CFA (canonical frame address) is the caller's stack pointer. May be used
 * anywhere.
 */
#ifndef PROFINJ_UNWIND_RULES_RULE_H
#define PROFINJ_UNWIND_RULES_RULE_H

#include "preload/sys/memory_reader.h"

enum rule_kind {
    RULE_NONE,       /* the method has no answer here */
    RULE_FRAME,      /* the fields below describe the frame */
    RULE_ROOT,       /* there is no caller */
    RULE_SIGNAL,     /* the kernel's signal frame is at the stack pointer */
    RULE_EXPRESSION, /* the tables must be evaluated with real values */
    RULE_INVALID,    /* no frame can be at this address */
};

enum rule_flag {
    RULE_INDIRECT = 1 << 0, /* the CFA is the word at base + offset, plus the addend */
    /*
     * The CFA is sp or fp plus the offset, rule_returns_from_frame() holds, and the frame
     * pointer is unchanged or saved in the frame.
     */
    RULE_SIMPLE = 1 << 1,
    RULE_NOT_CALLED = 1 << 2, /* a return address with no call before it */
    RULE_JIT = 1 << 3,   /* outside any module; valid while the checksum of the code is the same */
    RULE_GUESS = 1 << 4, /* rests on an assumption, so a walk needs further evidence */
};

/* Where one of the caller's registers is. A value below RULE_AT_CFA is a register's number. */
enum rule_place {
    RULE_AT_CFA = UNWIND_PC,
    RULE_AT_BASE,
    RULE_AT_FP,
    RULE_LOST,
};

struct rule_slot {
    unsigned short place : ARCH_REGISTER_BITS + 1;
    short words : 15 - ARCH_REGISTER_BITS;
};

/* The register that each slot restores. */
static const uint8_t rule_registers[] = {UNWIND_FP, UNWIND_PC, ARCH_RESTORED_REGISTERS};

enum {
    RULE_SLOT_FP,
    RULE_SLOT_PC,
    RULE_SLOTS = COUNT_OF(rule_registers),
    RULE_MAX_WORDS = (1 << (14 - ARCH_REGISTER_BITS)) - 1,
    /* A simple rule needs only the first word, or two if its return address has no fixed place. */
    RULE_SIMPLE_WORDS = 1 + ARCH_HAS_LINK_REGISTER,
    /* The caller's frame pointer and the return address, where a frame pointer points. */
    FRAME_RECORD_BYTES = 16,
};

struct rule {
    int32_t offset;
    uint8_t kind : 8 - ARCH_REGISTER_BITS;
    uint8_t base : ARCH_REGISTER_BITS;
    uint8_t flags;
    struct rule_slot slots[RULE_SLOTS];
    int16_t addend;
    uint16_t checksum;
};

static inline bool register_is_known(const struct unwind_registers *registers, unsigned number)
{
    return registers->known >> number & 1;
}

/* Whether the return address is below the CFA: just below it, if a call pushes it. */
static inline bool rule_returns_from_frame(const struct rule *rule)
{
    struct rule_slot slot = rule->slots[RULE_SLOT_PC];
    return slot.place == RULE_AT_CFA &&
           (ARCH_HAS_LINK_REGISTER ? slot.words < 0 : slot.words == -ARCH_CALL_PUSH_BYTES / 8);
}

/* The address of the return address, if rule_returns_from_frame(). */
static inline uintptr_t rule_return_slot(const struct rule *rule, uintptr_t cfa)
{
    return ARCH_HAS_LINK_REGISTER ? cfa + (intptr_t)rule->slots[RULE_SLOT_PC].words * 8
                                  : cfa - ARCH_CALL_PUSH_BYTES;
}

static inline bool rule_returns_through_link(const struct rule *rule)
{
    return ARCH_HAS_LINK_REGISTER && rule->kind == RULE_FRAME &&
           rule->slots[RULE_SLOT_PC].place == ARCH_LINK_REGISTER;
}

/* Whether the rule is that of a function's first instruction. */
static inline bool rule_has_no_frame(const struct rule *rule)
{
    return (ARCH_HAS_LINK_REGISTER ? rule_returns_through_link(rule) : rule->flags & RULE_SIMPLE) &&
           rule->base == UNWIND_SP && rule->offset == ARCH_CALL_PUSH_BYTES;
}

/* The register that a slot counts from, if it is RULE_AT_BASE or RULE_AT_FP. */
static inline unsigned rule_slot_base(const struct rule *rule, struct rule_slot slot)
{
    return slot.place == RULE_AT_BASE ? rule->base : UNWIND_FP;
}

/* The address of a slot that is in memory. */
static inline uintptr_t rule_slot_address(const struct rule *rule, struct rule_slot slot,
                                          const struct unwind_registers *frame, uintptr_t cfa)
{
    unsigned base = rule_slot_base(rule, slot);
    uintptr_t start = slot.place == RULE_AT_CFA        ? cfa
                      : register_is_known(frame, base) ? frame->value[base]
                                                       : 0;
    return start + (intptr_t)slot.words * 8;
}

/* Finds the caller by a RULE_FRAME or RULE_SIGNAL. */
bool rule_apply(const struct rule *rule, struct memory_reader *reader,
                const struct unwind_registers *frame, struct unwind_registers *caller);

#endif
