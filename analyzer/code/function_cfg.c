#include "analyzer/code/function_cfg.h"

#include <string.h>

#include "analyzer/base/alloc.h"

enum {
    MAX_FUNCTION_BYTES = 128 << 10,
    MAX_ACCESSOR_LENGTH = 16,
};

static bool sets_frame_pointer(const struct arch *arch, const struct operation *operation)
{
    return (operation->opcode == OP_MOVE || operation->opcode == OP_ADD) &&
           operation->result.kind == OPERAND_STORAGE &&
           operation->result.storage == arch->frame_pointer &&
           operation->a.kind == OPERAND_STORAGE && operation->a.storage == arch->stack_pointer;
}

static uint8_t find_slot(const struct function_cfg *cfg, const struct memory_operand *memory)
{
    if (memory->size == 0 || memory->index != STORAGE_NONE)
        return STORAGE_NONE;
    for (size_t i = cfg->first_slot; i < cfg->slot_end; i++)
        if (cfg->slots[i].base == memory->base &&
            cfg->slots[i].displacement == memory->displacement)
            return i;
    return STORAGE_NONE;
}

/* An integer, or a vector of the indexes of a gather. */
static bool is_slot_size(unsigned size)
{
    return size == 4 || size == 8 || size >= 32;
}

/* A slot is a place in the stack frame where the function stores an integer: a spill or a local. */
static void collect_slots(struct function_cfg *cfg)
{
    const struct arch *arch = cfg->arch;
    bool has_frame_pointer = false;
    cfg->slot_end = cfg->first_slot = arch_scratch(arch) + 1;
    for (size_t i = 0; i < cfg->operation_count && cfg->slot_end < STORAGE_FIRST_VECTOR; i++) {
        const struct operation *operation = &cfg->operations[i];
        const struct memory_operand *memory = &operation->memory;
        has_frame_pointer |= sets_frame_pointer(arch, operation);
        bool is_in_frame = memory->base == arch->stack_pointer ||
                           (memory->base == arch->frame_pointer && has_frame_pointer);
        if (operation->result.kind == OPERAND_MEMORY && operation->opcode != OP_OTHER &&
            is_in_frame && is_slot_size(memory->size) && memory->index == STORAGE_NONE &&
            find_slot(cfg, memory) == STORAGE_NONE)
            cfg->slots[cfg->slot_end++] =
                (struct stack_slot){memory->base, memory->displacement, memory->size};
    }
}

static void use_slot(const struct function_cfg *cfg, struct operation *operation)
{
    uint8_t slot = find_slot(cfg, &operation->memory);
    if (slot == STORAGE_NONE)
        return;
    struct operand *operands[] = {&operation->result, &operation->a, &operation->b};
    for (size_t i = 0; i < ARRAY_LENGTH(operands); i++)
        if (operands[i]->kind == OPERAND_MEMORY)
            *operands[i] = (struct operand){OPERAND_STORAGE, slot, 0};
    if (operation->memory.is_written)
        operation->clobbers |= STORAGE_BIT(slot);
    operation->memory.size = 0;
}

/* Vector registers are tracked only in the few functions where they can feed an address. */
static bool takes_from_vector(const struct arch *arch, const struct operation *operation)
{
    return operation->memory.lanes ||
           (operation->result.kind == OPERAND_STORAGE &&
            operation->result.storage < arch->register_count &&
            operation->a.kind == OPERAND_STORAGE && operation->a.storage >= STORAGE_FIRST_VECTOR);
}

/* Decodes an accessor: a short function with no branch and no frame. Returns 0 for any other. */
static size_t decode_accessor(struct symbols *symbols, const struct module *module,
                              uint64_t address, struct operation *body)
{
    const struct arch *arch = module->arch;
    size_t count = 0;
    for (size_t i = 0; address && i < MAX_ACCESSOR_LENGTH; address += body[i++].length) {
        if (i == count)
            count += instruction_decode_steps(symbols, module, address, &body[i]);
        if (body[i].returns)
            return i;
        if (body[i].opcode >= OP_CALL || (body[i].clobbers & STORAGE_BIT(arch->stack_pointer)) ||
            (body[i].memory.size && body[i].memory.base == arch->stack_pointer))
            break;
    }
    return 0;
}

/* Inlines an accessor, because a sample that waited for its load lands in the caller. */
static void inline_last_call(struct function_cfg *cfg, struct symbols *symbols, size_t *capacity)
{
    struct operation *call = &cfg->operations[cfg->operation_count - 1];
    struct operation body[MAX_ACCESSOR_LENGTH + ARCH_MAX_STEPS];
    size_t count = decode_accessor(symbols, cfg->module, call->target, body);
    if (count == 0)
        return;
    call->is_expanded = true;
    call->clobbers = 0;
    call->result = (struct operand){0};
    uint64_t after = call->address + call->length;
    for (size_t i = 0; i < count; i++) {
        body[i].address = after;
        body[i].length = 0;
        *ARRAY_PUSH(cfg->operations, cfg->operation_count, *capacity) = body[i];
    }
}

static void decode_ranges(struct function_cfg *cfg, struct symbols *symbols,
                          const struct address_range *ranges, size_t count)
{
    size_t capacity = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t address = ranges[i].start; address < ranges[i].end;) {
            struct operation steps[ARCH_MAX_STEPS];
            size_t step_count = instruction_decode_steps(symbols, cfg->module, address, steps);
            for (size_t k = 0; k < step_count; k++)
                *ARRAY_PUSH(cfg->operations, cfg->operation_count, capacity) = steps[k];
            address += steps[0].length;
            if (steps[0].opcode == OP_CALL)
                inline_last_call(cfg, symbols, &capacity);
        }
    }
}

struct function_cfg *cfg_create(struct symbols *symbols, const struct module *module,
                                const struct address_range *ranges, size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count && size <= MAX_FUNCTION_BYTES; i++)
        size += ranges[i].end - ranges[i].start;
    if (size == 0 || size > MAX_FUNCTION_BYTES)
        return NULL;

    struct function_cfg *cfg = xcalloc(1, sizeof(*cfg));
    cfg->module = module;
    cfg->arch = module->arch;
    decode_ranges(cfg, symbols, ranges, count);
    collect_slots(cfg);
    cfg->storage_count = cfg->slot_end;
    for (size_t i = 0; i < cfg->operation_count; i++) {
        use_slot(cfg, &cfg->operations[i]);
        if (takes_from_vector(cfg->arch, &cfg->operations[i]))
            cfg->storage_count = STORAGE_NONE;
    }
    cfg_find_blocks(cfg);
    cfg_find_loops(cfg);
    cfg_find_terms(cfg);
    return cfg;
}

void cfg_destroy(struct function_cfg *cfg)
{
    free(cfg->operations);
    free(cfg->blocks);
    free(cfg->predecessors);
    free(cfg->order);
    free(cfg->loops);
    free(cfg->terms);
    free(cfg->inputs);
    free(cfg->assignments);
    free(cfg->entry_terms);
    free(cfg);
}

uint32_t cfg_find(const struct function_cfg *cfg, uint64_t address)
{
    size_t low = 0;
    size_t high = cfg->operation_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct operation *operation = &cfg->operations[middle];
        if (address < operation->address)
            high = middle;
        else if (address - operation->address >= operation->length)
            low = middle + 1;
        else
            return middle;
    }
    return NO_INDEX;
}

void cfg_terms_before(const struct function_cfg *cfg, uint32_t operation,
                      uint32_t terms[STORAGE_COUNT])
{
    uint32_t block = cfg->operations[operation].block;
    memcpy(terms, &cfg->entry_terms[block * cfg->storage_count],
           cfg->storage_count * sizeof(*terms));
    uint32_t first = cfg->operations[cfg->blocks[block].first].first_assignment;
    for (uint32_t i = first; i < cfg->operations[operation].first_assignment; i++)
        terms[cfg->assignments[i].storage] = cfg->assignments[i].term;
}

bool cfg_loop_contains(const struct function_cfg *cfg, uint32_t loop, uint32_t block)
{
    uint32_t inner = cfg->blocks[block].loop;
    while (inner && inner != loop)
        inner = cfg->loops[inner].parent;
    return inner == loop;
}
