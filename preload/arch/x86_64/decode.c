#include "preload/common/compiler.h"
/* Decodes x86-64 instructions with Zydis. */
#include <Zydis/Zydis.h>

#include "preload/arch/arch.h"

struct decoding {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    unsigned operand_count;
};

static ZydisDecoder decoder;
static struct {
    __typeof__(ZydisDecoderInit) *DecoderInit;
    __typeof__(ZydisDecoderDecodeInstruction) *DecoderDecodeInstruction;
    __typeof__(ZydisDecoderDecodeOperands) *DecoderDecodeOperands;
    __typeof__(ZydisRegisterGetLargestEnclosing) *RegisterGetLargestEnclosing;
} zydis;

bool arch_decoder_prepare(void *(*find)(const char *name))
{
#define FIND(name) (zydis.name = find("Zydis" #name))
    return FIND(DecoderInit) && FIND(DecoderDecodeInstruction) && FIND(DecoderDecodeOperands) &&
           FIND(RegisterGetLargestEnclosing) &&
           ZYAN_SUCCESS(
               zydis.DecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64));
#undef FIND
}

static bool decode(const uint8_t *bytes, size_t size, struct decoding *decoding)
{
    ZydisDecodedInstruction *instruction = &decoding->instruction;
    ZydisDecoderContext context;
    if (ZYAN_FAILED(zydis.DecoderDecodeInstruction(&decoder, &context, bytes, size, instruction)))
        return false;
    /* Skips the operands of vector instructions, for speed. Only vmovq can restore a pointer. */
    bool matters = instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
                   instruction->mnemonic == ZYDIS_MNEMONIC_VMOVQ;
    decoding->operand_count = matters ? instruction->operand_count : 0;
    return !decoding->operand_count ||
           ZYAN_SUCCESS(zydis.DecoderDecodeOperands(&decoder, &context, instruction,
                                                    decoding->operands, decoding->operand_count));
}

static uint8_t number_of(ZydisRegister name)
{
    if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15)
        return OPERAND_NONE;
    return x86_64_register_of_encoding(name - ZYDIS_REGISTER_RAX);
}

static uint8_t whole_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
                                                        : OPERAND_NONE;
}

/* Accepts an address that is one register plus a constant. */
static bool take_address(const ZydisDecodedOperand *operand, struct operation *operation)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE ||
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
        return false;
    operation->base = number_of(operand->mem.base);
    operation->offset = operand->mem.disp.value;
    return operation->base != OPERAND_NONE;
}

static enum operation_kind classify_move(const ZydisDecodedOperand *operands,
                                         struct operation *operation)
{
    if (operands[0].size != 64)
        return OPERATION_OTHER;
    if (take_address(&operands[0], operation)) {
        operation->value = whole_register(&operands[1]);
        return OPERATION_STORE;
    }
    if (operation->value == OPERAND_NONE)
        return OPERATION_OTHER;
    if (take_address(&operands[1], operation))
        return operands[1].mem.type == ZYDIS_MEMOP_TYPE_AGEN ? OPERATION_ADD : OPERATION_LOAD;
    operation->base = whole_register(&operands[1]);
    operation->offset = 0;
    return operation->base == OPERAND_NONE ? OPERATION_OTHER : OPERATION_ADD;
}

static enum operation_kind classify_sum(const ZydisDecodedOperand *operands, int sign,
                                        struct operation *operation)
{
    if (operation->value == OPERAND_NONE || operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return OPERATION_OTHER;
    operation->base = operation->value;
    operation->offset = sign * operands[1].imm.value.s;
    return OPERATION_ADD;
}

static enum operation_kind classify_data(const struct decoding *decoding,
                                         struct operation *operation)
{
    const ZydisDecodedOperand *operands = decoding->operands;
    switch (decoding->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
        return classify_move(operands, operation);
    case ZYDIS_MNEMONIC_ADD:
        return classify_sum(operands, 1, operation);
    case ZYDIS_MNEMONIC_SUB:
        return classify_sum(operands, -1, operation);
    case ZYDIS_MNEMONIC_XCHG:
        operation->base = whole_register(&operands[1]);
        return operation->value == OPERAND_NONE || operation->base == OPERAND_NONE ? OPERATION_OTHER
                                                                                   : OPERATION_SWAP;
    case ZYDIS_MNEMONIC_CMP:
        /* Only a loop that probes the stack compares rsp with a register, and it moves rsp. */
        if (operation->value == UNWIND_SP && whole_register(&operands[1]) != OPERAND_NONE)
            operation->clobbers = 1 << UNWIND_SP;
        return OPERATION_OTHER;
    case ZYDIS_MNEMONIC_SYSCALL:
        operation->clobbers = 1 << UNWIND_RAX;
        return OPERATION_OTHER;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        operation->value =
            decoding->instruction.operand_count_visible ? operation->value : OPERAND_NONE;
        return OPERATION_PUSH;
    case ZYDIS_MNEMONIC_POP:
        return OPERATION_POP;
    case ZYDIS_MNEMONIC_POPFQ:
        operation->value = OPERAND_NONE;
        return OPERATION_POP;
    case ZYDIS_MNEMONIC_LEAVE:
        return OPERATION_LEAVE;
    default:
        return OPERATION_OTHER;
    }
}

static enum operation_kind classify(const struct decoding *decoding, struct operation *operation)
{
    const ZydisDecodedOperand *first = &decoding->operands[0];
    switch (decoding->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return OPERATION_PADDING;
    case ZYDIS_MNEMONIC_ENDBR64:
        return OPERATION_LANDING;
    case ZYDIS_MNEMONIC_CALL:
        return OPERATION_CALL;
    case ZYDIS_MNEMONIC_RET:
        return OPERATION_RETURN;
    case ZYDIS_MNEMONIC_JMP:
        if (operation->target)
            return OPERATION_JUMP;
        return first->type == ZYDIS_OPERAND_TYPE_MEMORY && first->mem.base == ZYDIS_REGISTER_RIP
                   ? OPERATION_TAIL_CALL
                   : OPERATION_COMPUTED_JUMP;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return OPERATION_STOP;
    default:
        return operation->target ? OPERATION_BRANCH : classify_data(decoding, operation);
    }
}

static register_set written_registers(const struct decoding *decoding)
{
    register_set written = 0;
    for (unsigned i = 0; i < decoding->operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoding->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            written |= 1U << number_of(zydis.RegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
                                                                         operand->reg.value));
    }
    return written & ~REGISTER_BIT(OPERAND_NONE);
}

static bool is_register_only(const struct decoding *decoding)
{
    for (unsigned i = 0; i < decoding->operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoding->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
            return false;
    }
    return decoding->operand_count == decoding->instruction.operand_count;
}

bool arch_decode(const uint8_t *bytes, size_t size, uintptr_t address, struct operation *operation)
{
    struct decoding decoding;
    if (!decode(bytes, size, &decoding))
        return false;
    operation->next = address + decoding.instruction.length;
    if (decoding.operand_count) {
        const ZydisDecodedOperand *first = &decoding.operands[0];
        operation->value = whole_register(first);
        if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first->imm.is_relative)
            operation->target = operation->next + first->imm.value.s;
    }
    operation->is_register_only = is_register_only(&decoding);
    operation->kind = classify(&decoding, operation);
    if (operation->kind == OPERATION_OTHER)
        operation->clobbers |= written_registers(&decoding);
    return true;
}
