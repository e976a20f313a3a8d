#include "analyzer/code/instruction.h"

#include "analyzer/base/alloc.h"

bool instruction_decode(struct symbols *symbols, const struct module *module, uint64_t address,
                        struct instruction *instruction)
{
    size_t size;
    const uint8_t *bytes = symbols_code(symbols, module, address, &size);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    instruction->address = address;
    return bytes && ZYAN_SUCCESS(ZydisDecoderDecodeFull(
                        &decoder, bytes, size, &instruction->decoded, instruction->operands));
}

bool instruction_target(const struct instruction *instruction, uint64_t *target)
{
    for (size_t i = 0; i < instruction->decoded.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        bool is_relative =
            (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) ||
            (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP);
        if (is_relative)
            return ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction->decoded, operand,
                                                         instruction->address, target));
    }
    return false;
}

bool instruction_falls_through(const struct instruction *instruction)
{
    ZydisInstructionCategory category = instruction->decoded.meta.category;
    return category != ZYDIS_CATEGORY_UNCOND_BR && category != ZYDIS_CATEGORY_RET &&
           category != ZYDIS_CATEGORY_CALL && instruction->decoded.mnemonic != ZYDIS_MNEMONIC_UD2;
}

char *instruction_text(const struct instruction *instruction)
{
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              (ZyanUPointer)ZYDIS_PADDING_DISABLED);
    char text[256] = "";
    ZydisFormatterFormatInstruction(&formatter, &instruction->decoded, instruction->operands,
                                    instruction->decoded.operand_count_visible, text, sizeof(text),
                                    instruction->address, NULL);
    return xstrdup(text);
}
