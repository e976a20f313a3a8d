/* Decodes and prints instructions with Zydis. */
#include <Zydis/Zydis.h>

#include "analyzer/arch/x86_64/x86_64.h"
#include "analyzer/base/alloc.h"

enum {
    /* The size assumed for the access of a string instruction, whose count is unknown. */
    STRING_BYTES = 4096,
};

struct instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool instruction_decode(struct cursor code, struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return code.next &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.next, cursor_left(&code),
                                               &instruction->decoded, instruction->operands));
}

static uint8_t storage_of(ZydisRegister name)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
        return STORAGE_FIRST_VECTOR + (whole - ZYDIS_REGISTER_ZMM0);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return STORAGE_NONE;
    return dwarf_numbers[whole - ZYDIS_REGISTER_RAX];
}

static struct operand constant(int64_t value)
{
    return (struct operand){.kind = OPERAND_CONSTANT, .constant = value};
}

static struct operand operand_of(const struct instruction *instruction, size_t position)
{
    const ZydisDecodedOperand *operand = &instruction->operands[position];
    if (position >= instruction->decoded.operand_count_visible)
        return (struct operand){0};
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return constant(operand->imm.value.s);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return (struct operand){.kind = OPERAND_MEMORY};
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || operand->size < 32)
        return (struct operand){0};
    uint8_t storage = storage_of(operand->reg.value);
    return (struct operand){storage == STORAGE_NONE ? OPERAND_UNKNOWN : OPERAND_STORAGE, storage,
                            0};
}

/* The wider of index and element sets the number of lanes: "vgatherqps" has 8-byte indexes. */
static uint8_t count_lanes(const struct instruction *instruction, const ZydisDecodedOperand *memory)
{
    const char *name = ZydisMnemonicGetString(instruction->decoded.mnemonic);
    bool is_wide = strstr(name, "erq") || memory->size == 64;
    return instruction->decoded.avx.vector_length / (is_wide ? 64 : 32);
}

static void note_memory(const struct instruction *instruction, const ZydisDecodedOperand *operand,
                        struct operation *operation)
{
    bool is_string = instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP;
    bool is_pushed = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && !is_string;
    if (is_pushed || operation->memory.size || operand->mem.segment == ZYDIS_REGISTER_FS)
        return;
    struct memory_operand *memory = &operation->memory;
    *memory = (struct memory_operand){
        .displacement = operand->mem.disp.value,
        .size = is_string ? STRING_BYTES : operand->size / 8,
        .base = storage_of(operand->mem.base),
        .index = storage_of(operand->mem.index),
        .scale = operand->mem.scale,
        .is_in_module = operand->mem.base == ZYDIS_REGISTER_RIP,
        .lanes = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ? count_lanes(instruction, operand) : 0,
        .is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
    };
    if (memory->is_in_module)
        memory->displacement += (int64_t)(operation->address + operation->length);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        memory->size = 0;
}

static void note_effects(const struct instruction *instruction, struct operation *operation)
{
    for (size_t i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(instruction, operand, operation);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (operand->reg.value == ZYDIS_REGISTER_RFLAGS)
            operation->clobbers |= STORAGE_BIT(RFLAGS);
        else if (storage_of(operand->reg.value) != STORAGE_NONE)
            operation->clobbers |= STORAGE_BIT(storage_of(operand->reg.value));
    }
}

static void compute(struct operation *operation, enum opcode opcode, struct operand a,
                    struct operand b)
{
    operation->opcode = opcode;
    operation->a = a;
    operation->b = b;
}

static struct operand factor_of_shift(struct operand bits)
{
    return bits.kind == OPERAND_CONSTANT ? constant((int64_t)(1ULL << (bits.constant & 63)))
                                         : (struct operand){0};
}

static bool is_same_storage(struct operand a, struct operand b)
{
    return a.kind == OPERAND_STORAGE && b.kind == OPERAND_STORAGE && a.storage == b.storage;
}

/* The instructions whose flags a loop condition tests. Returns false for any other. */
static bool decode_flag_setter(ZydisMnemonic mnemonic, struct operand first, struct operand second,
                               struct operation *operation)
{
    if (mnemonic == ZYDIS_MNEMONIC_ADD)
        compute(operation, OP_ADD, first, second);
    else if (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_CMP)
        compute(operation, OP_SUBTRACT, first, second);
    else if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
        compute(operation, OP_ADD, first, constant(mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1));
    else if (mnemonic == ZYDIS_MNEMONIC_TEST && is_same_storage(first, second))
        compute(operation, OP_MOVE, first, second);
    else
        return false;
    if (mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST)
        operation->result = (struct operand){0};
    operation->sets_flags = true;
    return true;
}

static void decode_arithmetic(const struct instruction *instruction, struct operation *operation)
{
    struct operand first = operand_of(instruction, 0);
    struct operand second = operand_of(instruction, 1);
    struct operand third = operand_of(instruction, 2);
    bool is_immediate = second.kind == OPERAND_CONSTANT;
    if (instruction->operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        operation->result = first;
    operation->is_narrow = instruction->decoded.operand_width == 32;
    if (decode_flag_setter(instruction->decoded.mnemonic, first, second, operation))
        return;

    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CDQE:
        operation->result = second = (struct operand){OPERAND_STORAGE, RAX, 0};
        __attribute__((fallthrough));
    case ZYDIS_MNEMONIC_MOVSXD:
        operation->is_narrow = true;
        __attribute__((fallthrough));
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
        compute(operation, OP_MOVE, second, third);
        break;
    case ZYDIS_MNEMONIC_LEA:
        operation->opcode = OP_ADDRESS;
        break;
    case ZYDIS_MNEMONIC_NEG:
        compute(operation, OP_SUBTRACT, constant(0), first);
        break;
    case ZYDIS_MNEMONIC_NOT:
        compute(operation, OP_SUBTRACT, constant(-1), first);
        break;
    case ZYDIS_MNEMONIC_IMUL:
        compute(operation, OP_MULTIPLY, third.kind ? third : first, second);
        break;
    case ZYDIS_MNEMONIC_SHL:
        if (is_immediate)
            compute(operation, OP_MULTIPLY, first, factor_of_shift(second));
        break;
    case ZYDIS_MNEMONIC_OR: /* compilers use it to add to a number whose low bits are zero */
        if (is_immediate && second.constant > 0)
            compute(operation, OP_ADD, first, second);
        break;
    case ZYDIS_MNEMONIC_AND:
        compute(operation, OP_MASK, first, second);
        break;
    case ZYDIS_MNEMONIC_XOR:
        if (is_same_storage(first, second))
            compute(operation, OP_MOVE, constant(0), third);
        break;
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SHR:
        compute(operation, OP_OTHER, first, is_immediate || !second.kind ? constant(0) : second);
        break;
    default:
        if (instruction->decoded.meta.category == ZYDIS_CATEGORY_CMOV)
            compute(operation, OP_SELECT, first, second);
    }
}

/* Vectors hold the indexes of gathers, and gcc spills to them. Returns false for any other use. */
static bool decode_vector(const struct instruction *instruction, struct operation *operation)
{
    static const struct {
        const char *name; /* without the "v" of AVX */
        enum opcode opcode;
        bool is_narrow;
    } known[] = {
        {"movq", OP_MOVE, false},        {"movd", OP_MOVE, true},
        {"movdqa", OP_MOVE, false},      {"movdqa64", OP_MOVE, false},
        {"pbroadcastq", OP_MOVE, false}, {"pbroadcastd", OP_MOVE, true},
        {"pmovsxdq", OP_MOVE, true},     {"paddq", OP_ADD, false},
        {"paddd", OP_ADD, true},         {"pmullq", OP_MULTIPLY, false},
        {"pmulld", OP_MULTIPLY, true},   {"movdqa32", OP_MOVE, false},
        {"movdqu", OP_MOVE, false},      {"movdqu32", OP_MOVE, false},
        {"movdqu64", OP_MOVE, false},    {"pmovzxdq", OP_MOVE, true},
        {"psubq", OP_SUBTRACT, false},   {"psubd", OP_SUBTRACT, true},
        {"psllq", OP_MULTIPLY, false},   {"pslld", OP_MULTIPLY, true},
    };
    const char *name = ZydisMnemonicGetString(instruction->decoded.mnemonic);
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        if (strcmp(name + (name[0] == 'v'), known[i].name) != 0)
            continue;
        size_t last = instruction->decoded.operand_count_visible - 1;
        operation->result = operand_of(instruction, 0);
        operation->is_narrow = known[i].is_narrow;
        operation->is_vector = true;
        struct operand right = operand_of(instruction, last);
        struct operand left = operand_of(instruction, last - 1);
        if (strstr(name, "psll"))
            right = factor_of_shift(right);
        if (known[i].opcode == OP_SUBTRACT)
            compute(operation, OP_SUBTRACT, left, right);
        else
            compute(operation, known[i].opcode, right, left);
        return true;
    }
    return false;
}

static bool is_slow(ZydisMnemonic mnemonic)
{
    static const ZydisMnemonic slow[] = {
        ZYDIS_MNEMONIC_DIV,     ZYDIS_MNEMONIC_IDIV,    ZYDIS_MNEMONIC_DIVSS,
        ZYDIS_MNEMONIC_DIVSD,   ZYDIS_MNEMONIC_DIVPS,   ZYDIS_MNEMONIC_DIVPD,
        ZYDIS_MNEMONIC_VDIVSS,  ZYDIS_MNEMONIC_VDIVSD,  ZYDIS_MNEMONIC_VDIVPS,
        ZYDIS_MNEMONIC_VDIVPD,  ZYDIS_MNEMONIC_SQRTSS,  ZYDIS_MNEMONIC_SQRTSD,
        ZYDIS_MNEMONIC_SQRTPS,  ZYDIS_MNEMONIC_SQRTPD,  ZYDIS_MNEMONIC_VSQRTSS,
        ZYDIS_MNEMONIC_VSQRTSD, ZYDIS_MNEMONIC_VSQRTPS, ZYDIS_MNEMONIC_VSQRTPD,
        ZYDIS_MNEMONIC_PAUSE,   ZYDIS_MNEMONIC_RDTSC,   ZYDIS_MNEMONIC_RDTSCP,
    };
    for (size_t i = 0; i < ARRAY_LENGTH(slow); i++)
        if (mnemonic == slow[i])
            return true;
    return false;
}

/* Returns false for an instruction that does not transfer control. */
static bool decode_flow(const struct instruction *instruction, struct operation *operation)
{
    if (instruction->decoded.raw.imm[0].is_relative)
        ZydisCalcAbsoluteAddress(&instruction->decoded, &instruction->operands[0],
                                 operation->address, &operation->target);
    switch (instruction->decoded.meta.category) {
    case ZYDIS_CATEGORY_CALL:
        operation->opcode = OP_CALL;
        operation->clobbers = (STORAGE_BIT(RFLAGS + 1) - 1) & ~(storage_set)CALLEE_SAVED_MASK;
        operation->result = (struct operand){OPERAND_STORAGE, RAX, 0};
        operation->a = (struct operand){OPERAND_STORAGE, RDI, 0};
        return true;
    case ZYDIS_CATEGORY_SYSCALL:
        operation->opcode = OP_SYSTEM_CALL;
        operation->clobbers |= STORAGE_BIT(RAX);
        return true;
    case ZYDIS_CATEGORY_COND_BR:
        operation->opcode = OP_BRANCH;
        return true;
    case ZYDIS_CATEGORY_UNCOND_BR:
        operation->opcode = operation->target ? OP_JUMP : OP_STOP;
        return true;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_INTERRUPT:
        operation->opcode = OP_STOP;
        operation->returns = instruction->decoded.meta.category == ZYDIS_CATEGORY_RET;
        return true;
    default:
        return false;
    }
}

bool x86_64_decode(struct cursor code, uint64_t address, struct operation *operation)
{
    struct instruction instruction;
    if (!instruction_decode(code, &instruction))
        return false;
    ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
    *operation = (struct operation){
        .address = address,
        .length = instruction.decoded.length,
        .opcode = OP_OTHER,
        .is_landing_pad = mnemonic == ZYDIS_MNEMONIC_ENDBR64,
        .is_slow = is_slow(mnemonic),
    };
    if (mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT) {
        operation->opcode = OP_STOP;
    } else if (mnemonic == ZYDIS_MNEMONIC_NOP ||
               instruction.decoded.meta.category == ZYDIS_CATEGORY_PREFETCH) {
        operation->opcode = OP_NOTHING;
    } else {
        note_effects(&instruction, operation);
        if (!decode_vector(&instruction, operation) && !decode_flow(&instruction, operation))
            decode_arithmetic(&instruction, operation);
    }
    return true;
}

char *x86_64_disassemble(struct cursor code, uint64_t address)
{
    struct instruction instruction;
    if (!instruction_decode(code, &instruction))
        return NULL;
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              (ZyanUPointer)ZYDIS_PADDING_DISABLED);
    char text[256] = "";
    ZydisFormatterFormatInstruction(&formatter, &instruction.decoded, instruction.operands,
                                    instruction.decoded.operand_count_visible, text, sizeof(text),
                                    address, NULL);
    return xstrdup(text);
}
