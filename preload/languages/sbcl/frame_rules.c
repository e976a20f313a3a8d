/*
 * SBCL's calling convention on x86-64. The caller makes the callee's frame record and points rbp at
 * it. The callee's first instruction pops the return address into that record.
 */
#include <string.h>

#include "preload/languages/sbcl/sbcl.h"
#include "preload/unwind/rules/code.h"

enum {
    BYTES_BEFORE = 10,
    /* Assembler routines without a frame record push at most this many words. */
    MAX_ROUTINE_WORDS = 3,
    OPCODE_LOAD_EAX = 0xb8,
    OPCODE_RETURN = 0xc3,
};

static struct rule frame_at(unsigned base, int32_t offset, struct rule_slot fp)
{
    return (struct rule){
        .kind = RULE_FRAME,
        .base = base,
        .offset = offset,
        .slots = {fp, {RULE_AT_CFA, -1}, [2 ... RULE_SLOTS - 1] = {RULE_LOST, 0}},
    };
}

static struct rule with_record(void)
{
    return frame_at(UNWIND_FP, FRAME_RECORD_BYTES, (struct rule_slot){RULE_AT_CFA, -2});
}

static struct rule without_record(int pushed_words)
{
    return frame_at(UNWIND_SP, 8 * (pushed_words + 1), (struct rule_slot){UNWIND_FP, 0});
}

/* The return address is still on top of the stack, and rbp points at a record above it. */
static struct rule just_called(uintptr_t sp, uintptr_t fp)
{
    uintptr_t words = (fp - sp) / 8 - 1;
    return words <= RULE_MAX_WORDS ? frame_at(UNWIND_SP, 8, (struct rule_slot){RULE_AT_CFA, words})
                                   : with_record();
}

/* rbp already points at the callee's record, which links to this function's. */
static struct rule about_to_call(void)
{
    struct rule rule = with_record();
    rule.flags = RULE_INDIRECT;
    rule.offset = 0;
    rule.addend = FRAME_RECORD_BYTES;
    return rule;
}

/* mov rbp, REGISTER */
static bool sets_frame_pointer(const uint8_t *code)
{
    return (code[0] & 0xfe) == 0x48 && code[1] == 0x8b && (code[2] & 0xf8) == 0xe8;
}

/* Between setting rbp and the call there is at most one instruction, which loads the callee. */
static bool is_about_to_call(const uint8_t *pc)
{
    static const uint8_t load_rax_from_constant[] = {0x48, 0x8b, 0x05};
    return sets_frame_pointer(pc - 3) ||
           (sets_frame_pointer(pc - 8) && pc[-5] == OPCODE_LOAD_EAX) ||
           (sets_frame_pointer(pc - 10) && memcmp(pc - 7, load_rax_from_constant, 3) == 0);
}

static bool holds_return_address(struct memory_reader *reader, uintptr_t slot)
{
    uint64_t word;
    if (!memory_reader_word(reader, slot, &word) || !sbcl_is_lisp_code(word))
        return false;
    struct code_window code;
    uintptr_t target;
    code_read(reader, word, &code);
    return arch_code_follows_call(&code, &target);
}

static struct rule routine_rule(struct memory_reader *reader, uintptr_t sp, uintptr_t fp)
{
    for (int words = 0; words <= MAX_ROUTINE_WORDS && sp + 8UL * words < fp; words++) {
        if (holds_return_address(reader, sp + 8UL * words))
            return fp == sp + 8 ? just_called(sp, fp) : without_record(words);
    }
    return with_record();
}

static struct rule interrupted_rule(struct memory_reader *reader, const uintptr_t *registers)
{
    uintptr_t address = registers[UNWIND_PC];
    uint8_t code[BYTES_BEFORE + sizeof(sbcl_function_entry)] = {0}, *pc = code + BYTES_BEFORE;
    memory_reader_copy(reader, address - BYTES_BEFORE, sizeof(code), code);
    if (sbcl_is_trampoline(address) ||
        memcmp(pc, sbcl_function_entry, sizeof(sbcl_function_entry)) == 0)
        return just_called(registers[UNWIND_SP], registers[UNWIND_FP]);
    if (*pc == OPCODE_RETURN)
        return without_record(0);
    if (sbcl_is_assembler_routine(address))
        return routine_rule(reader, registers[UNWIND_SP], registers[UNWIND_FP]);
    return is_about_to_call(pc) ? about_to_call() : with_record();
}

bool sbcl_frame_rule(struct memory_reader *reader, const struct unwind_registers *frame,
                     struct rule *rule)
{
    uintptr_t address = frame->value[UNWIND_PC];
    /* The runtime's assembly code that calls Lisp has a frame record too. */
    bool calls_lisp = frame->after_call && address_range_holds(sbcl.runtime, address);
    if (!register_is_known(frame, UNWIND_FP) || !(calls_lisp || sbcl_is_lisp_code(address)))
        return false;
    *rule = frame->after_call ? with_record() : interrupted_rule(reader, frame->value);
    return true;
}
