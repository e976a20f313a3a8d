#include "analyzer/diagnose/machine/routine.h"

#include <string.h>

#include "analyzer/base/alloc.h"

enum {
    MAX_ROUTINE_BYTES = 128 << 10,
    MAX_ACCESSOR_LENGTH = 16,
};

static bool sets_frame_pointer(const struct operation *operation)
{
    return operation->opcode == OP_MOVE && operation->result.kind == OPERAND_HOLDER &&
           operation->result.holder == HOLDER_FRAME && operation->a.kind == OPERAND_HOLDER &&
           operation->a.holder == HOLDER_STACK;
}

static uint8_t find_slot(const struct routine *routine, const struct memory_operand *memory)
{
    if (memory->size == 0 || memory->index != HOLDER_NONE)
        return HOLDER_NONE;
    for (size_t i = HOLDER_FIRST_SLOT; i < routine->slot_end; i++)
        if (routine->slots[i].base == memory->base &&
            routine->slots[i].displacement == memory->displacement)
            return i;
    return HOLDER_NONE;
}

/* A whole number, or a vector of the indexes of a gather. */
static bool is_slot_size(unsigned size)
{
    return size == 4 || size == 8 || size >= 32;
}

/* A slot is a place in the frame where the routine stores a whole number: a spill or a local. */
static void collect_slots(struct routine *routine)
{
    bool has_frame_pointer = false;
    routine->slot_end = HOLDER_FIRST_SLOT;
    for (size_t i = 0; i < routine->operation_count && routine->slot_end < HOLDER_FIRST_VECTOR;
         i++) {
        const struct operation *operation = &routine->operations[i];
        const struct memory_operand *memory = &operation->memory;
        has_frame_pointer |= sets_frame_pointer(operation);
        bool is_in_frame =
            memory->base == HOLDER_STACK || (memory->base == HOLDER_FRAME && has_frame_pointer);
        if (operation->result.kind == OPERAND_MEMORY && operation->opcode != OP_OTHER &&
            is_in_frame && is_slot_size(memory->size) && memory->index == HOLDER_NONE &&
            find_slot(routine, memory) == HOLDER_NONE)
            routine->slots[routine->slot_end++] =
                (struct stack_slot){memory->base, memory->displacement, memory->size};
    }
}

static void use_slot(const struct routine *routine, struct operation *operation)
{
    uint8_t slot = find_slot(routine, &operation->memory);
    if (slot == HOLDER_NONE)
        return;
    struct operand *operands[] = {&operation->result, &operation->a, &operation->b};
    for (size_t i = 0; i < ARRAY_LENGTH(operands); i++)
        if (operands[i]->kind == OPERAND_MEMORY)
            *operands[i] = (struct operand){OPERAND_HOLDER, slot, 0};
    if (operation->memory.is_written)
        operation->clobbers |= HOLDER_BIT(slot);
    operation->memory.size = 0;
}

/* Vectors are followed only in the few routines where they can lead to an address. */
static bool takes_from_vector(const struct operation *operation)
{
    return operation->memory.lanes ||
           (operation->result.kind == OPERAND_HOLDER && operation->result.holder < REGISTER_COUNT &&
            operation->a.kind == OPERAND_HOLDER && operation->a.holder >= HOLDER_FIRST_VECTOR);
}

/* The operations of a function that is short and straight and has no frame. 0 for any other. */
static size_t decode_accessor(struct symbols *symbols, const struct module *module,
                              uint64_t address, struct operation body[MAX_ACCESSOR_LENGTH])
{
    for (size_t i = 0; address && i < MAX_ACCESSOR_LENGTH; address += body[i++].length) {
        operation_decode(symbols, module, address, &body[i]);
        if (body[i].returns)
            return i;
        if (body[i].opcode >= OP_CALL || (body[i].clobbers & HOLDER_BIT(HOLDER_STACK)) ||
            (body[i].memory.size && body[i].memory.base == HOLDER_STACK))
            break;
    }
    return 0;
}

/* An accessor from another file is not inlined, but a sample that waited for it shows after it. */
static void expand_last_call(struct routine *routine, struct symbols *symbols, size_t *capacity)
{
    struct operation *call = &routine->operations[routine->operation_count - 1];
    struct operation body[MAX_ACCESSOR_LENGTH];
    size_t count = decode_accessor(symbols, routine->module, call->target, body);
    if (count == 0)
        return;
    call->is_expanded = true;
    call->clobbers = 0;
    call->result = (struct operand){0};
    uint64_t after = call->address + call->length;
    for (size_t i = 0; i < count; i++) {
        body[i].address = after;
        body[i].length = 0;
        *ARRAY_PUSH(routine->operations, routine->operation_count, *capacity) = body[i];
    }
}

static void decode_ranges(struct routine *routine, struct symbols *symbols,
                          const struct address_range *ranges, size_t count)
{
    size_t capacity = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t address = ranges[i].start; address < ranges[i].end;) {
            struct operation *operation =
                ARRAY_PUSH(routine->operations, routine->operation_count, capacity);
            operation_decode(symbols, routine->module, address, operation);
            address += operation->length;
            if (operation->opcode == OP_CALL)
                expand_last_call(routine, symbols, &capacity);
        }
    }
}

struct routine *routine_create(struct symbols *symbols, const struct module *module,
                               const struct address_range *ranges, size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count && size <= MAX_ROUTINE_BYTES; i++)
        size += ranges[i].end - ranges[i].start;
    if (size == 0 || size > MAX_ROUTINE_BYTES)
        return NULL;

    struct routine *routine = xcalloc(1, sizeof(*routine));
    routine->module = module;
    decode_ranges(routine, symbols, ranges, count);
    collect_slots(routine);
    routine->holder_count = routine->slot_end;
    for (size_t i = 0; i < routine->operation_count; i++) {
        use_slot(routine, &routine->operations[i]);
        if (takes_from_vector(&routine->operations[i]))
            routine->holder_count = HOLDER_NONE;
    }
    routine_find_blocks(routine);
    routine_find_loops(routine);
    routine_find_terms(routine);
    return routine;
}

void routine_destroy(struct routine *routine)
{
    free(routine->operations);
    free(routine->blocks);
    free(routine->predecessors);
    free(routine->order);
    free(routine->loops);
    free(routine->terms);
    free(routine->inputs);
    free(routine->assignments);
    free(routine->entry_terms);
    free(routine);
}

uint32_t routine_find(const struct routine *routine, uint64_t address)
{
    size_t low = 0;
    size_t high = routine->operation_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct operation *operation = &routine->operations[middle];
        if (address < operation->address)
            high = middle;
        else if (address - operation->address >= operation->length)
            low = middle + 1;
        else
            return middle;
    }
    return NO_INDEX;
}

void routine_terms_before(const struct routine *routine, uint32_t operation,
                          uint32_t terms[HOLDER_COUNT])
{
    uint32_t block = routine->operations[operation].block;
    memcpy(terms, &routine->entry_terms[block * routine->holder_count],
           routine->holder_count * sizeof(*terms));
    uint32_t first = routine->operations[routine->blocks[block].first].first_assignment;
    for (uint32_t i = first; i < routine->operations[operation].first_assignment; i++)
        terms[routine->assignments[i].holder] = routine->assignments[i].term;
}

bool routine_loop_holds(const struct routine *routine, uint32_t loop, uint32_t block)
{
    uint32_t inner = routine->blocks[block].loop;
    while (inner && inner != loop)
        inner = routine->loops[inner].parent;
    return inner == loop;
}
