/* Builds the SSA terms of a function, in one symbolic pass over its blocks. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/code/function_cfg.h"

struct builder {
    struct function_cfg *cfg;
    uint32_t block;
    uint32_t *held;       /* the term in each storage location, so far in this block */
    uint32_t *exit_terms; /* `held` of every block */
    size_t term_capacity;
    size_t input_count;
    size_t input_capacity;
    size_t assignment_count;
    size_t assignment_capacity;
};

static uint32_t add_term(struct builder *builder, struct term term)
{
    struct function_cfg *cfg = builder->cfg;
    term.block = builder->block;
    *ARRAY_PUSH(cfg->terms, cfg->term_count, builder->term_capacity) = term;
    return cfg->term_count - 1;
}

static uint32_t add_constant(struct builder *builder, int64_t value)
{
    return add_term(builder, (struct term){.kind = TERM_CONSTANT, .constant = value});
}

static uint32_t add_pair(struct builder *builder, enum term_kind kind, uint32_t a, uint32_t b)
{
    return add_term(builder, (struct term){.kind = kind, .a = a, .b = b});
}

/* The caller fills in its inputs. */
static uint32_t add_phi(struct builder *builder, enum term_kind kind, uint32_t count)
{
    builder->cfg->inputs = array_reserve(builder->cfg->inputs, sizeof(uint32_t),
                                         builder->input_count + count, &builder->input_capacity);
    builder->input_count += count;
    return add_pair(builder, kind, builder->input_count - count, count);
}

static uint32_t address_term(struct builder *builder, const struct memory_operand *memory)
{
    if (memory->is_in_module)
        return add_term(builder,
                        (struct term){.kind = TERM_IN_MODULE, .constant = memory->displacement});
    uint32_t sum = memory->base == STORAGE_NONE ? 0 : builder->held[memory->base];
    if (memory->index != STORAGE_NONE) {
        uint32_t index = builder->held[memory->index];
        if (memory->scale > 1)
            index = add_pair(builder, TERM_MULTIPLY, index, add_constant(builder, memory->scale));
        sum = sum ? add_pair(builder, TERM_ADD, sum, index) : index;
    }
    if (sum && memory->displacement == 0)
        return sum;
    uint32_t displacement = add_constant(builder, memory->displacement);
    return sum ? add_pair(builder, TERM_ADD, sum, displacement) : displacement;
}

static uint32_t operand_term(struct builder *builder, const struct operation *operation,
                             struct operand operand)
{
    if (operand.kind == OPERAND_STORAGE && operand.storage < builder->cfg->storage_count)
        return builder->held[operand.storage];
    if (operand.kind == OPERAND_CONSTANT)
        return add_constant(builder, operand.constant);
    if (operand.kind == OPERAND_MEMORY && operation->access)
        return add_term(builder, (struct term){.kind = TERM_LOAD,
                                               .a = operation->access,
                                               .constant = operation->memory.size,
                                               .is_narrow = operation->memory.size == 4});
    return add_term(builder, (struct term){0});
}

/* 32-bit instructions ignore the upper half, so their result is a term of its own. */
static uint32_t fit_width(struct builder *builder, const struct operation *operation, uint32_t term)
{
    if (!operation->is_narrow || builder->cfg->terms[term].is_narrow)
        return term;
    return add_term(builder, (struct term){.kind = TERM_COPY, .a = term, .is_narrow = true});
}

static uint32_t result_term(struct builder *builder, const struct operation *operation)
{
    static const enum term_kind kinds[] = {
        [OP_OTHER] = TERM_OTHER,       [OP_ADD] = TERM_ADD,   [OP_SUBTRACT] = TERM_SUBTRACT,
        [OP_MULTIPLY] = TERM_MULTIPLY, [OP_MASK] = TERM_MASK, [OP_CALL] = TERM_CALL,
    };
    if (operation->opcode == OP_ADDRESS)
        return fit_width(builder, operation, address_term(builder, &operation->memory));
    uint32_t a = operand_term(builder, operation, operation->a);
    if (operation->opcode == OP_MOVE)
        return fit_width(builder, operation, a);
    uint32_t b = operand_term(builder, operation, operation->b);
    struct function_cfg *cfg = builder->cfg;
    uint32_t term;
    if (operation->opcode == OP_SELECT) {
        term = add_phi(builder, TERM_PHI, 2);
        cfg->inputs[cfg->terms[term].a] = a;
        cfg->inputs[cfg->terms[term].a + 1] = b;
    } else {
        term = add_pair(builder, kinds[operation->opcode], a, b);
    }
    cfg->terms[term].is_narrow = operation->is_narrow;
    return term;
}

static void assign(struct builder *builder, uint32_t storage, uint32_t term)
{
    builder->held[storage] = term;
    *ARRAY_PUSH(builder->cfg->assignments, builder->assignment_count,
                builder->assignment_capacity) = (struct assignment){storage, term};
}

static void run_operation(struct builder *builder, struct operation *operation)
{
    operation->first_assignment = builder->assignment_count;
    if (operation->memory.size)
        operation->access = address_term(builder, &operation->memory);
    uint32_t target = operation->result.kind == OPERAND_STORAGE &&
                              operation->result.storage < builder->cfg->storage_count
                          ? operation->result.storage
                          : STORAGE_NONE;
    uint32_t result =
        target != STORAGE_NONE || operation->sets_flags ? result_term(builder, operation) : 0;
    storage_set left = operation->clobbers & (STORAGE_BIT(builder->cfg->storage_count) - 1);
    for (uint32_t storage = 0; left; storage++, left >>= 1) {
        bool gets_result = storage == target ||
                           (storage == arch_flags(builder->cfg->arch) && operation->sets_flags);
        if (!(left & 1))
            continue;
        if (gets_result)
            assign(builder, storage, result);
        else if (operation->opcode == OP_CALL)
            assign(builder, storage, add_pair(builder, TERM_KEPT, builder->held[storage], 0));
        else
            assign(builder, storage, add_term(builder, (struct term){0}));
    }
}

static uint32_t term_from(const struct builder *builder, uint32_t block, size_t predecessor,
                          size_t storage)
{
    const struct function_cfg *cfg = builder->cfg;
    uint32_t before = cfg->predecessors[cfg->blocks[block].first_predecessor + predecessor];
    return builder->exit_terms[before * cfg->storage_count + storage];
}

static uint32_t merge(struct builder *builder, size_t storage)
{
    const struct function_cfg *cfg = builder->cfg;
    const struct basic_block *block = &cfg->blocks[builder->block];
    if (block->is_header && (cfg->loops[block->loop].changed & STORAGE_BIT(storage)))
        return add_phi(builder, TERM_LOOP_PHI, block->predecessor_count);
    /* The sources of back edges have not been visited yet, and hold 0. */
    uint32_t common = 0;
    for (size_t i = 0; i < block->predecessor_count; i++) {
        uint32_t term = term_from(builder, builder->block, i, storage);
        if (term && common && term != common)
            return add_phi(builder, TERM_PHI, block->predecessor_count);
        common = term ? term : common;
    }
    if (!common && block->is_entry && storage < cfg->arch->register_count)
        return cfg->arguments[storage];
    return common ? common : add_term(builder, (struct term){0});
}

static void run_block(struct builder *builder, uint32_t index)
{
    struct function_cfg *cfg = builder->cfg;
    struct basic_block *block = &cfg->blocks[index];
    uint32_t *entry = &cfg->entry_terms[index * cfg->storage_count];
    builder->block = index;
    for (size_t storage = 0; storage < cfg->storage_count; storage++)
        entry[storage] = merge(builder, storage);
    builder->held = &builder->exit_terms[index * cfg->storage_count];
    memcpy(builder->held, entry, cfg->storage_count * sizeof(*entry));
    for (size_t i = 0; i < block->count; i++)
        run_operation(builder, &cfg->operations[block->first + i]);
    if (cfg->operations[block_last(block)].opcode == OP_BRANCH)
        block->condition = builder->held[arch_flags(cfg->arch)];
}

static void fill_inputs(struct builder *builder, uint32_t block)
{
    struct function_cfg *cfg = builder->cfg;
    for (size_t storage = 0; storage < cfg->storage_count; storage++) {
        const struct term *term =
            &cfg->terms[cfg->entry_terms[block * cfg->storage_count + storage]];
        if (term->block == block && (term->kind == TERM_LOOP_PHI || term->kind == TERM_PHI))
            for (size_t i = 0; i < term->b; i++)
                cfg->inputs[term->a + i] = term_from(builder, block, i, storage);
    }
}

void cfg_find_terms(struct function_cfg *cfg)
{
    size_t cells = (cfg->block_count + 1) * cfg->storage_count;
    AUTO_FREE uint32_t *exit_terms = xcalloc(cells, sizeof(*exit_terms));
    cfg->entry_terms = xcalloc(cells, sizeof(*cfg->entry_terms));
    struct builder builder = {.cfg = cfg, .exit_terms = exit_terms};
    add_term(&builder, (struct term){0});
    for (int i = 0; i < cfg->arch->register_count; i++)
        cfg->arguments[i] = add_term(&builder, (struct term){.kind = TERM_ENTRY, .constant = i});
    for (size_t rank = 0; rank < cfg->block_count; rank++)
        run_block(&builder, cfg->order[rank]);
    for (size_t block = 0; block < cfg->block_count; block++)
        fill_inputs(&builder, block);
}
