#include "analyzer/code/instruction.h"

void instruction_decode(struct symbols *symbols, const struct module *module, uint64_t address,
                        struct operation *operation)
{
    if (!module->arch->decode(symbols_code(symbols, module, address), address, operation))
        *operation = (struct operation){.address = address, .length = 1, .opcode = OP_STOP};
    /* Vector constants are loaded from the module's read-only data. */
    if (operation->is_vector && operation->memory.is_in_module &&
        operation->a.kind == OPERAND_MEMORY) {
        struct cursor data = symbols_code(symbols, module, operation->memory.displacement);
        int64_t value;
        if (cursor_copy(&data, &value, sizeof(value)))
            operation->a = (struct operand){.kind = OPERAND_CONSTANT, .constant = value};
    }
}

size_t instruction_decode_steps(struct symbols *symbols, const struct module *module,
                                uint64_t address, struct operation steps[ARCH_MAX_STEPS])
{
    const struct arch *arch = module->arch;
    size_t count = 0;
    if (arch->decode_steps)
        count = arch->decode_steps(symbols_code(symbols, module, address), address, steps);
    if (count == 0)
        instruction_decode(symbols, module, address, &steps[count++]);
    return count;
}

bool instruction_follows_system_call(struct symbols *symbols, const struct location *location)
{
    const struct arch *arch = location->module->arch;
    if (!arch)
        return false;
    size_t size = arch->system_call_instruction_size;
    struct cursor code = symbols_code(symbols, location->module, location->address - size);
    return cursor_left(&code) >= size &&
           memcmp(code.next, arch->system_call_instruction, size) == 0;
}
