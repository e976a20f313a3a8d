#include "analyzer/code/function_code.h"

#include "analyzer/base/alloc.h"

static void decode_range(struct function_code *code, struct symbols *symbols,
                         struct address_range range)
{
    for (uint64_t address = range.start; address < range.end;) {
        struct cursor bytes = symbols_code(symbols, code->module, address);
        if (cursor_left(&bytes) == 0)
            break;
        struct operation operation;
        instruction_decode(symbols, code->module, address, &operation);
        *ARRAY_PUSH(code->instructions, code->count, code->capacity) =
            (struct address_range){address, address + operation.length};
        address += operation.length;
    }
}

void function_code_init(struct function_code *code, struct symbols *symbols,
                        const struct module *module, uint64_t address)
{
    *code = (struct function_code){.module = module};
    AUTO_FREE struct address_range *ranges = NULL;
    size_t count = symbols_function_ranges(symbols, module, address, &ranges);
    for (size_t i = 0; i < count; i++)
        decode_range(code, symbols, ranges[i]);
}

void function_code_deinit(struct function_code *code)
{
    free(code->instructions);
    *code = (struct function_code){0};
}

static int compare_to_range(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct address_range *range = item;
    return address < range->start ? -1 : address >= range->end;
}

size_t function_code_find(const struct function_code *code, uint64_t address)
{
    if (code->count == 0)
        return SIZE_MAX;
    const struct address_range *found =
        bsearch(&address, code->instructions, code->count, sizeof(*found), compare_to_range);
    return found ? (size_t)(found - code->instructions) : SIZE_MAX;
}

size_t function_code_previous(const struct function_code *code, struct symbols *symbols,
                              size_t index)
{
    if (index == 0 || index >= code->count)
        return SIZE_MAX;
    struct address_range before = code->instructions[index - 1];
    struct operation operation;
    instruction_decode(symbols, code->module, before.start, &operation);
    bool falls_through =
        operation.opcode != OP_CALL && operation.opcode != OP_JUMP && operation.opcode != OP_STOP;
    return falls_through && before.end == code->instructions[index].start ? index - 1 : SIZE_MAX;
}
